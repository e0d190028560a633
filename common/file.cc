#include "common/file.h"

#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

namespace leafsign {
namespace {

constexpr size_t kChunkSize = size_t{64} << 10;

StatusOr<File> OpenAt(int directory, const std::string& name, int flags, std::string path) {
  const int descriptor = openat(directory, name.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) {
    return SystemError((flags & O_CREAT) != 0 ? "create" : "open", path);
  }
  return File(descriptor, std::move(path));
}

// Another process may have made an inherited pipe one that does not block.
template <class Transfer>
ssize_t WhenReady(int descriptor, short event, const Transfer& transfer) {
  ssize_t count = 0;
  while ((count = transfer()) < 0 && (errno == EINTR || errno == EAGAIN)) {
    pollfd wanted = {descriptor, event, 0};
    poll(&wanted, 1, -1);
  }
  return count;
}

}  // namespace

Status SystemError(std::string_view action, std::string_view path) {
  const int number = errno;
  const Status unexpanded = number == ENOENT ? CheckExpanded(path) : absl::OkStatus();
  return Error(number == ENOENT ? Code::kNotFound : Code::kUnavailable, "cannot {} {}: {}", action,
               Quoted(path),
               unexpanded.ok() ? std::generic_category().message(number) : MessageOf(unexpanded));
}

Status CheckExpanded(std::string_view path) {
  const std::string first(path.substr(0, path.find('/')));
  const bool of_shell = first == "~" || (first != path && first.find_first_of("~$") == 0);
  if (of_shell && access(first.c_str(), F_OK) != 0) {
    return Error(Code::kInvalidArgument, "only a shell expands {}; write the full path",
                 Quoted(first));
  }
  return absl::OkStatus();
}

Status SendInChunks(std::string_view bytes, const ChunkSink& sink) {
  for (size_t offset = 0; offset < bytes.size(); offset += kLargestChunk) {
    RETURN_IF_ERROR(sink(bytes.substr(offset, kLargestChunk)));
  }
  return absl::OkStatus();
}

StatusOr<File> File::Open(const std::string& path, int flags) {
  return OpenAt(AT_FDCWD, path, flags, path);
}

StatusOr<File> File::OpenChild(const std::string& name, int flags) const {
  return OpenAt(descriptor_, name, flags, path_ + "/" + name);
}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

StatusOr<size_t> File::Read(std::span<uint8_t> buffer) const {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = WhenReady(descriptor_, POLLIN, [&] {
      return read(descriptor_, &buffer[filled], buffer.size() - filled);
    });
    if (count < 0) {
      return SystemError("read", path_);
    }
    if (count == 0) {
      break;
    }
    filled += count;
  }
  return filled;
}

Status File::ReadChunks(const ChunkSink& sink) const {
  std::vector<uint8_t> buffer(kChunkSize);
  for (size_t count = kChunkSize; count == kChunkSize;) {
    ASSIGN_OR_RETURN(count, Read(buffer));
    RETURN_IF_ERROR(sink({reinterpret_cast<const char*>(buffer.data()), count}));
  }
  return absl::OkStatus();
}

Status File::ReadChunksBetween(uint64_t begin, uint64_t end, const ChunkSink& sink) const {
  std::vector<char> buffer(kChunkSize);
  for (uint64_t offset = begin; offset < end;) {
    const ssize_t count = WhenReady(descriptor_, POLLIN, [&] {
      return pread(descriptor_, buffer.data(), std::min<uint64_t>(kChunkSize, end - offset),
                   static_cast<off_t>(offset));
    });
    if (count <= 0) {
      return count < 0 ? SystemError("read", path_)
                       : Error(Code::kDataLoss, "cannot read {}: it was cut short", Quoted(path_));
    }
    RETURN_IF_ERROR(sink({buffer.data(), static_cast<size_t>(count)}));
    offset += count;
  }
  return absl::OkStatus();
}

StatusOr<std::string> File::ReadUpTo(size_t limit) const {
  constexpr size_t kFirstRead = 4096;
  std::string bytes;
  for (size_t filled = 0; filled <= limit;) {
    bytes.resize(std::min(limit + 1, std::max(kFirstRead, 2 * filled)));
    ASSIGN_OR_RETURN(const size_t count,
                     Read({reinterpret_cast<uint8_t*>(&bytes[filled]), bytes.size() - filled}));
    filled += count;
    if (filled < bytes.size()) {
      bytes.resize(filled);
      break;
    }
  }
  return bytes;
}

Status File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = WhenReady(descriptor_, POLLOUT,
                                    [&] { return write(descriptor_, bytes.data(), bytes.size()); });
    if (count < 0) {
      return SystemError("write", path_);
    }
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : SystemError("sync", path_);
}

StatusOr<struct stat> File::Stat() const {
  struct stat facts = {};
  if (fstat(descriptor_, &facts) != 0) {
    return SystemError("examine", path_);
  }
  return facts;
}

StatusOr<bool> File::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    return true;
  }
  if (errno == EWOULDBLOCK) {
    return false;
  }
  return SystemError("lock", path_);
}

StatusOr<File> InheritedFile(int descriptor, std::string path) {
  // If it was closed, this process may have reused the number. Its own files all close on exec.
  if (fcntl(descriptor, F_GETFD) != 0) {
    return Error(Code::kInvalidArgument, "{} is not open", Quoted(path));
  }
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) {
    return SystemError("open", path);
  }
  return File(copy, std::move(path));
}

std::string ParentOf(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

Status SyncDirectory(const std::string& path) {
  ASSIGN_OR_RETURN(const File directory, File::Open(path, O_RDONLY | O_DIRECTORY));
  return directory.Sync();
}

Status MakeDirectories(const std::string& path) {
  std::filesystem::path partial;
  for (const std::filesystem::path& part : std::filesystem::path(path)) {
    partial /= part;
    if (mkdir(partial.c_str(), S_IRWXU) == 0) {
      RETURN_IF_ERROR(SyncDirectory(ParentOf(partial)));
    } else if (errno != EEXIST) {
      return SystemError("create the directory", partial.native());
    }
  }
  return absl::OkStatus();
}

}  // namespace leafsign
