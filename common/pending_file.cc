#include "common/pending_file.h"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <thread>

namespace leafsign {
namespace {

namespace fs = std::filesystem;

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

// Such as /proc/1/fd/2. It looks like a link to a file's name, but stands for the open file.
bool IsDescriptorLink(const fs::path& path) {
  return path.native().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

std::optional<int> OwnDescriptor(const fs::path& path) {
  std::error_code ignored;
  int descriptor = 0;
  const bool own =
      IsDescriptorLink(path) &&
      path.native().starts_with((fs::weakly_canonical("/proc/self", ignored) / "").native()) &&
      absl::SimpleAtoi(path.filename().native(), &descriptor);
  return own ? std::optional(descriptor) : std::nullopt;
}

// Absent for a target that is to be replaced.
std::optional<StatusOr<File>> OpenDirectly(const std::string& target, const std::string& resolved) {
  if (resolved == "-") {
    return InheritedFile(STDOUT_FILENO, "standard output");
  }
  if (const std::optional<int> descriptor = OwnDescriptor(resolved)) {
    return InheritedFile(*descriptor, target);
  }
  std::error_code ignored;
  const fs::file_status kind = fs::status(target, ignored);
  if (target.empty() || IsDescriptorLink(resolved) || (exists(kind) && !is_regular_file(kind))) {
    return File::Open(target, O_WRONLY | (is_regular_file(kind) ? O_APPEND : 0));
  }
  return std::nullopt;
}

// Finds what would otherwise show only on Commit, such as a name that is too long.
Status CheckReplaceable(const std::string& target) {
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) {
    return SystemError("write", target);
  }
  if (struct statx facts = {}; statx(AT_FDCWD, target.c_str(), 0, 0, &facts) == 0 &&
                               (facts.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    return Error(Code::kInvalidArgument,
                 "{} is mounted by itself, and cannot be replaced; mount its folder",
                 Quoted(target));
  }
  return absl::OkStatus();
}

}  // namespace

std::string ResolveOutput(const std::string& target) {
  constexpr int kMostLinks = 40;  // As in Linux.
  if (target == "-") {
    return target;
  }
  fs::path path = target;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code error;
    const fs::path folder = fs::canonical(ParentOf(path), error);
    path = error ? path : folder / path.filename();
    const fs::path next = fs::read_symlink(path, error);
    if (error || IsDescriptorLink(path)) {
      break;
    }
    path = folder / next;
  }
  return OwnDescriptor(path) == STDOUT_FILENO ? "-" : path;
}

void PendingFile::AbandonAll() {
  AllTemporaries().mutex.lock();
  for (const std::string& path : AllTemporaries().paths) {
    unlink(path.c_str());
  }
}

StatusOr<PendingFile> PendingFile::Create(const std::string& target, mode_t mode, size_t room) {
  const std::string path = ResolveOutput(target);
  if (std::optional<StatusOr<File>> direct = OpenDirectly(target, path)) {
    ASSIGN_OR_RETURN(File file, std::move(*direct));
    return PendingFile(std::move(file), "");
  }
  RETURN_IF_ERROR(CheckReplaceable(target));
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

Status PendingFile::Commit(Existing existing) { return CommitAll(std::array{this}, existing)[0]; }

Status PendingFile::Install(Existing existing) {
  const auto install = existing == Existing::kReplace ? rename : link;
  if (install(temporary_path_.c_str(), file_.path().c_str()) != 0) {
    return SystemError("write", file_.path());
  }
  RemoveTemporary(std::exchange(temporary_path_, {}));
  return absl::OkStatus();
}

std::vector<Status> PendingFile::CommitAll(std::span<PendingFile* const> files, Existing existing) {
  constexpr size_t kSyncsAtOnce = 16;
  std::vector<Status> outcomes(files.size());
  const auto sync_from = [&](size_t first) {
    for (size_t i = first; i < files.size(); i += kSyncsAtOnce) {
      outcomes[i] = files[i]->temporary_path_.empty() ? absl::OkStatus() : files[i]->file_.Sync();
    }
  };
  std::vector<std::jthread> threads;
  for (size_t first = 1; first < std::min(kSyncsAtOnce, files.size()); ++first) {
    threads.emplace_back(sync_from, first);
  }
  sync_from(0);
  threads.clear();

  std::map<std::string, std::vector<Status*>> by_folder;
  for (size_t i = 0; i < files.size(); ++i) {
    if (outcomes[i].ok() && !files[i]->temporary_path_.empty()) {
      outcomes[i] = files[i]->Install(existing);
      by_folder[ParentOf(files[i]->file_.path())].push_back(&outcomes[i]);
    }
  }
  for (const auto& [folder, affected] : by_folder) {
    const Status synced = SyncDirectory(folder);
    for (Status* outcome : affected) {
      outcome->Update(synced);
    }
  }
  return outcomes;
}

}  // namespace leafsign
