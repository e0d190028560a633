// Open files, with errors that name them.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <functional>
#include <span>

#include "common/status.h"

namespace leafsign {

// "cannot `action` `path`", with errno's explanation. A missing file is kNotFound.
Status SystemError(std::string_view action, std::string_view path);

// Refuses a path such as ~/store or $HOME/store, which no shell has expanded, unless there really
// is a folder of that name.
Status CheckExpanded(std::string_view path);

// Is given the pieces of something long, in order.
using ChunkSink = std::function<Status(std::string_view)>;

constexpr size_t kLargestChunk = size_t{1} << 20;  // What suits a gRPC stream.

// Gives `bytes` to the sink in pieces of at most that size.
Status SendInChunks(std::string_view bytes, const ChunkSink& sink);

// Some editors start a text file with one.
inline std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

class File {
 public:
  // A file that this creates is its owner's alone.
  static StatusOr<File> Open(const std::string& path, int flags);
  // Opens a name in this directory, wherever the directory has been moved.
  StatusOr<File> OpenChild(const std::string& name, int flags) const;

  File() = default;
  // Takes over `descriptor`. `path` is for messages.
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  // Fills `buffer` unless the file ends first, and returns how much it read.
  StatusOr<size_t> Read(std::span<uint8_t> buffer) const;
  Status ReadChunks(const ChunkSink& sink) const;
  // A range that must exist. Several threads may do this at once.
  Status ReadChunksBetween(uint64_t begin, uint64_t end, const ChunkSink& sink) const;
  // Stops after `limit` + 1 bytes, so that the caller can tell a file that is too long.
  StatusOr<std::string> ReadUpTo(size_t limit) const;

  Status Write(std::string_view bytes) const;
  Status Sync() const;
  StatusOr<struct stat> Stat() const;

  // Holds an exclusive flock until the file is closed. False if somebody else holds it.
  StatusOr<bool> TryLock() const;

 private:
  int descriptor_ = -1;
  std::string path_;
};

// A copy of a descriptor that the process was started with. `path` is for messages.
StatusOr<File> InheritedFile(int descriptor, std::string path);

// Makes `path` and its missing parents, for their owner alone, and durably.
Status MakeDirectories(const std::string& path);

// The directory that holds `path`.
std::string ParentOf(const std::string& path);
Status SyncDirectory(const std::string& path);

}  // namespace leafsign
