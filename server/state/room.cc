#include "server/state/room.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cmath>

namespace leafsign {
namespace {

constexpr const char* kSpareFile = "spare";
constexpr double kSmallVolume = 256 << 20;
constexpr int64_t kStridesInSpare = 4;
constexpr int64_t kPiecesInStride = 4;
constexpr int64_t kGrain = 4096 * kPiecesInStride * kStridesInSpare;  // A piece is whole blocks.

std::string Mebibytes(int64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(std::max<int64_t>(bytes, 0)) / (1 << 20));
}

}  // namespace

Status Room::Open(const Directory& directory, int64_t usual_spare) {
  Lock lock(mutex_);
  ASSIGN_OR_RETURN(directory_, File::Open(directory.file().path(), O_RDONLY | O_DIRECTORY));
  struct statvfs volume = {};
  if (fstatvfs(directory_.descriptor(), &volume) != 0) {
    return SystemError("examine", directory_.path());
  }
  if (volume.f_blocks == 0) {  // A ramfs has no size.
    directory_ = {};
    return absl::OkStatus();
  }
  const double scale = static_cast<double>(volume.f_blocks * volume.f_frsize) / kSmallVolume;
  whole_spare_ =
      kGrain *
      std::lround(std::ceil(static_cast<double>(usual_spare) * std::min(scale, 1.0) / kGrain));
  stride_ = whole_spare_ > 0 ? whole_spare_ / kStridesInSpare : stride_.load();
  lock.unlock();
  Refill();
  return absl::OkStatus();
}

void Room::Close() {
  const Lock lock(mutex_);
  whole_spare_ = 0;  // The file may be the next store's by now.
}

void Room::Measure() {
  struct statvfs volume = {};
  struct stat spare = {};
  if (fstatvfs(directory_.descriptor(), &volume) != 0) {
    return;
  }
  read_only_ = (volume.f_flag & ST_RDONLY) != 0;
  free_ = static_cast<int64_t>(volume.f_bavail * volume.f_frsize);
  spare_ = fstatat(directory_.descriptor(), kSpareFile, &spare, 0) == 0 ? spare.st_size : 0;
  // The journal's free pages are of no use unless its log has room too.
  const int64_t reusable = free_ + spare_ >= 2 * stride_ ? reusable_ : 0;
  left_ = free_ + spare_ + reusable - log_ - whole_spare_ - stride_;
}

// A failure shows in the write that needed the room.
void Room::Resize(int64_t size) {
  const StatusOr<File> file = directory_.OpenChild(kSpareFile, O_WRONLY | O_CREAT);
  const int descriptor = file.ok() ? file->descriptor() : -1;
  // In pieces, since btrfs frees only the whole of what was allocated at once.
  const int64_t piece = stride_ / kPiecesInStride;
  size -= size % piece;
  int64_t end = spare_ - spare_ % piece;
  while (end < size && fallocate(descriptor, 0, end, piece) == 0) {
    end += piece;
  }
  if (size < spare_ && ftruncate(descriptor, size) == 0) {
    syncfs(descriptor);  // Until a commit, the freed blocks would not count as free.
  }
  Measure();
}

void Room::Borrow(int64_t bytes) {
  const Lock lock(mutex_);
  Measure();
  promised_ = std::max(promised_, bytes);
  const int64_t lack = std::max(bytes, stride_.load()) - free_;
  if (lack > 0 && spare_ > 0 && whole_spare_ > 0) {
    Resize(std::max<int64_t>(spare_ - lack, 0));
  }
}

void Room::Refill() {
  const Lock lock(mutex_);
  Measure();
  if (spare_ < whole_spare_ && left_ >= reusable_ + promised_) {
    Resize(whole_spare_);
  }
}

void Room::NoteJournal(int64_t log_bytes, int64_t reusable_bytes) {
  const Lock lock(mutex_);
  promised_ = 0;
  log_ = log_bytes;
  reusable_ = reusable_bytes;
}

Status Room::CheckFits(int64_t bytes, std::string_view what) const {
  if (bytes <= left_) {
    return absl::OkStatus();
  }
  const Lock lock(mutex_);
  return Error(Code::kResourceExhausted,
               "{} would take {}, and the volume of {} has room for {}; make room there", what,
               Mebibytes(bytes), Quoted(directory_.path()), Mebibytes(left_));
}

Status Room::Check() const {
  if (left_ >= 0 && !read_only_) {
    return absl::OkStatus();
  }
  const Lock lock(mutex_);
  return Error(Code::kUnavailable, "the volume of {} is {}", Quoted(directory_.path()),
               read_only_ ? "read-only"
                          : "full, so signing has stopped; export and prune the ledger, or make "
                            "room there");
}

Status Room::CheckInPlace() const {
  const Lock lock(mutex_);
  return directory_.descriptor() < 0 ? absl::OkStatus() : leafsign::CheckInPlace(directory_);
}

}  // namespace leafsign
