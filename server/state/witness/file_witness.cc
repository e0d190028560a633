#include "server/state/witness/file_witness.h"

#include <sys/file.h>
#include <unistd.h>

#include <thread>

namespace leafsign {
namespace {

using stored::FileStamp;

constexpr size_t kLargestFile = size_t{64} << 20;
constexpr const char* kStoreKeyFile = "store-key";
constexpr int kLongestTickMilliseconds = 3000;
constexpr std::string_view kSuperseded = "was superseded in a hard-linked copy of the witness";

std::string Next(const std::string& name) { return name + ".tmp"; }
std::string Previous(const std::string& name) { return name + ".prev"; }

bool SameBirth(const FileStamp& a, const FileStamp& b) {
  return a.birth_seconds() == b.birth_seconds() && a.birth_nanos() == b.birth_nanos();
}

bool Same(const FileStamp& a, const FileStamp& b) {
  return a.inode() == b.inode() && SameBirth(a, b);
}

}  // namespace

StatusOr<FileStamp> StampOf(const File& file, const std::string& name) {
  struct statx facts = {};
  if (statx(file.descriptor(), name.c_str(), AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW,
            STATX_INO | STATX_BTIME, &facts) != 0) {
    return SystemError("examine", file.path() + "/" + name);
  }
  if ((facts.stx_mask & STATX_BTIME) == 0) {
    return Error(Code::kFailedPrecondition,
                 "the file system of {} keeps no birth times, so a copy could not be told from the "
                 "original; put it on ext4, XFS or btrfs",
                 Quoted(file.path()));
  }
  FileStamp stamp;
  stamp.set_inode(facts.stx_ino);
  stamp.set_birth_seconds(facts.stx_btime.tv_sec);
  stamp.set_birth_nanos(facts.stx_btime.tv_nsec);
  return stamp;
}

StatusOr<stored::WitnessFile> FileWitness::Load(const File& file, const std::string& name) const {
  ASSIGN_OR_RETURN(const std::string sealed, file.ReadUpTo(kLargestFile));
  return keyring_.UnsealAs<stored::WitnessFile>("witness " + name, sealed);
}

Status FileWitness::Save(const File& file, const std::string& name,
                         const stored::WitnessFile& contents) const {
  RETURN_IF_ERROR(file.Write(keyring_.Seal("witness " + name, contents.SerializeAsString())));
  return file.Sync();
}

StatusOr<std::vector<std::string>> FileWitness::List() const {
  const SharedLock lock(closing_);
  return directory_.List();
}

StatusOr<WitnessReading> FileWitness::Read(const std::string& name) {
  const SharedLock lock(closing_);
  WitnessReading reading = {{name}, std::nullopt};
  const StatusOr<File> file = directory_.file().OpenChild(name, O_RDONLY);
  if (absl::IsNotFound(file.status())) {
    return reading;
  }
  RETURN_IF_ERROR(file.status());
  StatusOr<stored::WitnessFile> contents = Load(*file, name);
  if (absl::IsDataLoss(contents.status())) {
    reading.entry.fault = "is damaged";
    return reading;
  }
  RETURN_IF_ERROR(contents.status());
  reading.entry.fault = kSuperseded;
  if (contents->retired()) {
    return reading;
  }
  reading.record = std::move(*contents->mutable_record());
  ASSIGN_OR_RETURN(const FileStamp stamp, StampOf(directory_.file(), name));
  if (!Same(stamp, contents->stamp())) {
    reading.entry.fault = "is a copy";
    return reading;
  }
  RETURN_IF_ERROR(directory_.Remove(Next(name)));
  ASSIGN_OR_RETURN(const bool sole_successor, RetirePredecessor(name, stamp));
  if (sole_successor) {
    reading.entry.stamp = stamp;
  }
  return reading;
}

Status FileWitness::Write(WitnessEntry& entry, std::string_view record, rules::News /*news*/) {
  const SharedLock lock(closing_);
  return fuse_.Guard([&]() REQUIRES_SHARED(closing_) { return Replace(entry, record); });
}

StatusOr<std::string> ReadStoreKey(const Directory& witness) {
  ASSIGN_OR_RETURN(const File file, witness.file().OpenChild(kStoreKeyFile, O_RDONLY));
  return file.ReadUpTo(kLargestFile);
}

Status FileWitness::KeepStoreKey(const std::string& wrapped) {
  const SharedLock lock(closing_);
  if (ReadStoreKey(directory_).value_or("") == wrapped) {
    return absl::OkStatus();
  }
  return fuse_.Guard([&]() REQUIRES_SHARED(closing_) -> Status {
    ASSIGN_OR_RETURN(const File file, CreateSuccessor(kStoreKeyFile));
    RETURN_IF_ERROR(file.Write(wrapped));
    RETURN_IF_ERROR(file.Sync());
    RETURN_IF_ERROR(directory_.Rename(Next(kStoreKeyFile), kStoreKeyFile));
    return directory_.file().Sync();
  });
}

void FileWitness::Close() {
  const Lock lock(closing_);
  directory_ = {};
}

// Inode numbers recur at once, so it is the birth time that must tell a file from its forebears.
StatusOr<File> FileWitness::CreateSuccessor(const std::string& name) const {
  const StatusOr<FileStamp> predecessor = StampOf(directory_.file(), name);
  if (!predecessor.ok() && !absl::IsNotFound(predecessor.status())) {
    return predecessor.status();
  }
  room_.Borrow();
  for (int waited = 0; waited < kLongestTickMilliseconds; ++waited) {
    RETURN_IF_ERROR(directory_.Remove(Next(name)));
    ASSIGN_OR_RETURN(File file,
                     directory_.file().OpenChild(Next(name), O_WRONLY | O_CREAT | O_EXCL));
    ASSIGN_OR_RETURN(const FileStamp stamp, StampOf(file));
    if (!predecessor.ok() || !SameBirth(stamp, *predecessor)) {
      return file;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return Error(Code::kUnavailable, "birth times stand still in {}",
               Quoted(directory_.file().path()));
}

Status FileWitness::Replace(WitnessEntry& entry, std::string_view record) {
  const std::string& name = entry.name;
  ASSIGN_OR_RETURN(const File file, CreateSuccessor(name));
  stored::WitnessFile contents;
  ASSIGN_OR_RETURN(*contents.mutable_stamp(), StampOf(file));
  contents.set_record(std::string(record));
  RETURN_IF_ERROR(Save(file, name, contents));

  RETURN_IF_ERROR(directory_.Remove(Previous(name)));
  if (entry.stamp) {
    ASSIGN_OR_RETURN(const FileStamp present, StampOf(directory_.file(), name));
    if (!Same(present, *entry.stamp)) {
      return Error(Code::kUnavailable, "{} was replaced while in use",
                   Quoted(directory_.PathOf(name)));
    }
    RETURN_IF_ERROR(directory_.Link(name, Previous(name)));
  }
  RETURN_IF_ERROR(directory_.Rename(Next(name), name));
  RETURN_IF_ERROR(directory_.file().Sync());

  ASSIGN_OR_RETURN(const bool sole_successor, RetirePredecessor(name, contents.stamp()));
  if (!sole_successor) {
    return Error(Code::kUnavailable, "{} {}", Quoted(directory_.PathOf(name)), kSuperseded);
  }
  entry.stamp = contents.stamp();
  return CheckInPlace(directory_.file());
}

// A hard link to the replaced file would stay authentic, so that file is overwritten with the stamp
// of its successor. If it names another successor already, a hard-linked copy of the witness has
// gone on without us: then our own file is destroyed, and the result is false.
StatusOr<bool> FileWitness::RetirePredecessor(const std::string& name, const FileStamp& successor) {
  const StatusOr<File> file = directory_.file().OpenChild(Previous(name), O_RDWR | O_NOFOLLOW);
  if (absl::IsNotFound(file.status())) {
    return true;
  }
  RETURN_IF_ERROR(file.status());
  if (flock(file->descriptor(), LOCK_EX) != 0) {
    return SystemError("lock", file->path());
  }
  ASSIGN_OR_RETURN(const FileStamp stamp, StampOf(*file));
  const StatusOr<stored::WitnessFile> contents = Load(*file, name);
  if (!contents.ok() && !absl::IsDataLoss(contents.status())) {
    return contents.status();
  }
  if (contents.ok() && contents->retired()) {
    if (!Same(contents->stamp(), successor)) {
      RETURN_IF_ERROR(directory_.Rename(Previous(name), name));
      RETURN_IF_ERROR(directory_.file().Sync());
      return false;
    }
    RETURN_IF_ERROR(file->Sync());
  } else if (!Same(stamp, successor)) {  // They are the same if Replace stopped before its rename.
    stored::WitnessFile notice;
    notice.set_retired(true);
    *notice.mutable_stamp() = successor;
    room_.Borrow();
    if (ftruncate(file->descriptor(), 0) != 0 || lseek(file->descriptor(), 0, SEEK_SET) != 0) {
      return SystemError("truncate", file->path());
    }
    RETURN_IF_ERROR(Save(*file, name, notice));
  }
  RETURN_IF_ERROR(directory_.Remove(Previous(name)));
  return true;
}

}  // namespace leafsign
