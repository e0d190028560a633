#include "server/state/directory.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

namespace leafsign {
namespace {

// Values of statfs's f_type. Those in numbers are Lustre, GFS2 and GPFS.
constexpr auto kSharedFileSystems = std::to_array<uint32_t>(
    {NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, SMB2_SUPER_MAGIC, CIFS_SUPER_MAGIC, CEPH_SUPER_MAGIC,
     V9FS_MAGIC, AFS_SUPER_MAGIC, AFS_FS_MAGIC, CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC,
     FUSE_SUPER_MAGIC, 0x0BD00BD0, 0x01161970, 0x47504653});
constexpr auto kForgetfulFileSystems =
    std::to_array<uint32_t>({TMPFS_MAGIC, RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC});

Status CheckFileSystem(const File& directory, bool ephemeral) {
  struct statfs facts = {};
  if (fstatfs(directory.descriptor(), &facts) != 0) {
    return SystemError("examine", directory.path());
  }
  const auto type = static_cast<uint32_t>(facts.f_type);
  if (std::ranges::count(kSharedFileSystems, type) != 0) {
    return Error(Code::kFailedPrecondition,
                 "{} is on a network or FUSE file system, whose locks and syncs cannot be trusted; "
                 "use a local disk or a block volume",
                 Quoted(directory.path()));
  }
  if (std::ranges::count(kForgetfulFileSystems, type) != 0 && !ephemeral) {
    return Error(Code::kFailedPrecondition,
                 "{} is on tmpfs or overlayfs, where keys would vanish; use a disk or a volume, or "
                 "give --ephemeral for a throwaway store",
                 Quoted(directory.path()));
  }
  return absl::OkStatus();
}

}  // namespace

StatusOr<Directory> Directory::Claim(const std::string& path, bool ephemeral) {
  ASSIGN_OR_RETURN(File file, File::Open(std::filesystem::absolute(path), O_RDONLY | O_DIRECTORY));
  RETURN_IF_ERROR(CheckFileSystem(file, ephemeral));
  // On the directory itself, since a lock file could be deleted, or shared with a hard-linked copy.
  ASSIGN_OR_RETURN(const bool locked, file.TryLock());
  if (!locked) {
    return Error(Code::kUnavailable, "{} is in use by another leafsignd; stop that one first",
                 Quoted(path));
  }
  // A process that was killed may have left a rename that is visible, but not yet durable.
  RETURN_IF_ERROR(file.Sync());
  return Directory(std::move(file));
}

std::string Directory::PathOf(std::string_view name) const {
  return fmt::format("{}/{}", file_.path(), name);
}

StatusOr<std::vector<std::string>> ListDirectory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) {
    errno = error.value();
    return SystemError("list", path);
  }
  return names;
}

Status Directory::Link(const std::string& name, const std::string& new_name) const {
  const int here = file_.descriptor();
  return linkat(here, name.c_str(), here, new_name.c_str(), 0) == 0
             ? absl::OkStatus()
             : SystemError("link", PathOf(name));
}

Status Directory::Rename(const std::string& name, const std::string& new_name) const {
  const int here = file_.descriptor();
  return renameat(here, name.c_str(), here, new_name.c_str()) == 0
             ? absl::OkStatus()
             : SystemError("rename", PathOf(name));
}

Status Directory::Remove(const std::string& name) const {
  return unlinkat(file_.descriptor(), name.c_str(), 0) == 0 || errno == ENOENT
             ? absl::OkStatus()
             : SystemError("remove", PathOf(name));
}

Status CheckInPlace(const File& file) {
  ASSIGN_OR_RETURN(const struct stat opened, file.Stat());
  struct stat present = {};
  if (stat(file.path().c_str(), &present) != 0 || present.st_dev != opened.st_dev ||
      present.st_ino != opened.st_ino) {
    return Error(Code::kUnavailable, "{} was moved or replaced while in use", Quoted(file.path()));
  }
  return absl::OkStatus();
}

}  // namespace leafsign
