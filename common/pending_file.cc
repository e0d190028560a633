#include "common/pending_file.h"

#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <random>
#include <set>

namespace leafsign {
namespace {

struct Temporaries {
  std::mutex mutex;
  std::set<std::string> paths;
};

Temporaries& AllTemporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

int CreateTemporary(const std::string& path, mode_t mode) {
  const std::lock_guard lock(AllTemporaries().mutex);
  AllTemporaries().paths.insert(path);
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

void RemoveTemporary(const std::string& path) {
  const std::lock_guard lock(AllTemporaries().mutex);
  unlink(path.c_str());
  AllTemporaries().paths.erase(path);
}

}  // namespace

void PendingFile::AbandonAll() {
  AllTemporaries().mutex.lock();
  for (const std::string& path : AllTemporaries().paths) {
    unlink(path.c_str());
  }
}

StatusOr<PendingFile> PendingFile::Create(const std::string& target, mode_t mode, size_t room) {
  if (target == "-") {
    const int copy = dup(STDOUT_FILENO);
    if (copy < 0) {
      return SystemError("write", "standard output");
    }
    return PendingFile(File(copy, "standard output"), "");
  }
  std::error_code ignored;
  const auto kind = std::filesystem::status(target, ignored);
  if (target.empty() || (exists(kind) && !is_regular_file(kind))) {
    ASSIGN_OR_RETURN(File file, File::Open(target, O_WRONLY));
    return PendingFile(std::move(file), "");
  }
  // This also finds a name that is too long, which would otherwise show only on Commit.
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) {
    return SystemError("write", target);
  }
  const std::string path = exists(kind) ? std::filesystem::canonical(target).native() : target;
  std::random_device random;
  std::string temporary =
      fmt::format("{}/.leafsign-{:08x}{:08x}", ParentOf(path), random(), random());
  const int descriptor = CreateTemporary(temporary, mode);
  if (descriptor < 0) {
    return SystemError("write", target);
  }
  PendingFile pending(File(descriptor, path), std::move(temporary));
  errno = room > 0 ? posix_fallocate(descriptor, 0, static_cast<off_t>(room)) : 0;
  if (errno != 0) {
    return SystemError("make room for", target);
  }
  return pending;
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : file_(std::move(other.file_)),
      temporary_path_(std::exchange(other.temporary_path_, {})),
      direct_(other.direct_) {}

PendingFile::~PendingFile() {
  if (!temporary_path_.empty()) {
    RemoveTemporary(temporary_path_);
  }
}

Status PendingFile::Finish(std::string_view bytes, Existing existing) {
  RETURN_IF_ERROR(file_.Write(bytes));
  return Commit(existing);
}

Status PendingFile::Commit(Existing existing) {
  if (temporary_path_.empty()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(file_.Sync());
  const auto install = existing == Existing::kReplace ? rename : link;
  if (install(temporary_path_.c_str(), file_.path().c_str()) != 0) {
    return SystemError("write", file_.path());
  }
  RemoveTemporary(std::exchange(temporary_path_, {}));
  return SyncDirectory(ParentOf(file_.path()));
}

}  // namespace leafsign
