#include <linux/magic.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

#include "common/mutex.h"
#include "common/paths.h"
#include "crypto/check.h"
#include "server/state/anchor/anchor.h"
#include "server/state/anchor/heartbeat.h"
#include "server/state/directory.h"

namespace leafsign {
namespace {

class MemoryAnchor final : public Anchor {
 public:
  MemoryAnchor(std::string directory, bool in_memory)
      : directory_(std::move(directory)), in_memory_(in_memory) {}

  StatusOr<std::string> Read(const Keyring& store_key) override {
    const Lock lock(mutex_);
    return ReadLocked(store_key);
  }

  Status Swap(const Keyring& store_key, const std::string& expected,
              const std::string& record) override {
    const Lock lock(mutex_);
    ASSIGN_OR_RETURN(const std::string present, ReadLocked(store_key));
    if (present != expected) {
      return absl::AbortedError("");
    }
    if (!std::exchange(has_swapped_, true)) {
      RemoveOthers(store_key);
    }
    const std::string contents = Heading() + Padded(record);
    return pwrite(file_->descriptor(), contents.data(), contents.size(), 0) == std::ssize(contents)
               ? absl::OkStatus()
               : SystemError("write", file_->path());
  }

  std::string WhyEmpty() const override {
    return in_memory_
               ? fmt::format(
                     "its anchor in {} is gone, as after a reboot, a move, an upgrade or "
                     "a pause of the virtual machine",
                     Quoted(directory_))
               : fmt::format("--runtime-dir {} is not in memory, so no anchor outlasts the daemon",
                             Quoted(directory_));
  }

  void DistrustMemory() override {
    const Lock lock(mutex_);
    // Where emptying it fails, letting it live on would let it vouch.
    LEAFSIGN_CHECK(!file_ || ftruncate(file_->descriptor(), 0) == 0);
  }

 private:
  // A record from another generation came back in a snapshot that was taken while no daemon ran.
  static std::string Heading() { return fmt::format("{:016x}", VirtualMachineGeneration()); }

  static std::string NameOf(const Keyring& store_key) { return Hex(store_key.id()) + ".anchor"; }

  // The default folder depends on how the daemon was started. A record that was left in the other
  // one would vouch for a snapshot of that time.
  void RemoveOthers(const Keyring& store_key) const {
    for (const std::filesystem::path other : UsualRuntimeDirectories()) {
      if (std::error_code ignored; !std::filesystem::equivalent(other, directory_, ignored)) {
        std::filesystem::remove(other / NameOf(store_key), ignored);
      }
    }
  }

  // The lock is kept until the process ends, so that a daemon in a copy of the store cannot step.
  Status Claim(const Keyring& store_key) REQUIRES(mutex_) {
    if (!in_memory_) {
      file_.emplace(memfd_create("anchor", MFD_CLOEXEC), directory_);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(MakeDirectories(directory_));
    ASSIGN_OR_RETURN(const File directory, File::Open(directory_, O_RDONLY | O_DIRECTORY));
    ASSIGN_OR_RETURN(File file,
                     directory.OpenChild(NameOf(store_key), O_RDWR | O_CREAT | O_NOFOLLOW));
    ASSIGN_OR_RETURN(const struct stat folder, directory.Stat());
    ASSIGN_OR_RETURN(const struct stat facts, file.Stat());
    if ((folder.st_uid != geteuid() && folder.st_uid != 0) || facts.st_uid != geteuid()) {
      return Error(Code::kPermissionDenied,
                   "{} or its folder belongs to another user; give a --runtime-dir of your own",
                   Quoted(file.path()));
    }
    ASSIGN_OR_RETURN(const bool locked, file.TryLock());
    if (!locked) {
      return Error(Code::kFailedPrecondition,
                   "another leafsignd serves a copy of this store, and holds the anchor; stop it");
    }
    file_ = std::move(file);
    return absl::OkStatus();
  }

  StatusOr<std::string> ReadLocked(const Keyring& store_key) REQUIRES(mutex_) {
    if (!file_ || (in_memory_ && !CheckInPlace(*file_).ok())) {
      file_.reset();
      RETURN_IF_ERROR(Claim(store_key));
    }
    const std::string heading = Heading();
    std::string contents(heading.size() + kPaddedSize, '\0');
    if (pread(file_->descriptor(), contents.data(), contents.size(), 0) < 0) {
      return SystemError("read", file_->path());
    }
    return contents.starts_with(heading) ? Unpadded(contents.substr(heading.size())) : "";
  }

  const std::string directory_;
  const bool in_memory_;
  Mutex mutex_;
  std::optional<File> file_ ABSL_GUARDED_BY(mutex_);
  bool has_swapped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

StatusOr<std::shared_ptr<Anchor>> OpenMemoryAnchor(const std::string& directory) {
  RETURN_IF_ERROR(MakeDirectories(directory));
  struct statfs facts = {};
  if (statfs(directory.c_str(), &facts) != 0) {
    return SystemError("examine", directory);
  }
  const auto type = static_cast<uint32_t>(facts.f_type);
  const bool in_memory = type == TMPFS_MAGIC || type == RAMFS_MAGIC;
  if (!in_memory) {
    spdlog::warn("--runtime-dir {} is not in memory, so the store will pause at every start",
                 Quoted(directory));
  }
  return std::make_shared<MemoryAnchor>(directory, in_memory);
}

}  // namespace leafsign
