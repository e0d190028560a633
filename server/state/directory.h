// One of a store's two directories, held by this process alone.
#pragma once

#include "common/file.h"

namespace leafsign {

StatusOr<std::vector<std::string>> ListDirectory(const std::string& path);

class Directory {
 public:
  // Refuses a file system that would break the store's promises. One that forgets its files is
  // admitted if `ephemeral`.
  static StatusOr<Directory> Claim(const std::string& path, bool ephemeral);

  Directory() = default;

  const File& file() const { return file_; }
  std::string PathOf(std::string_view name) const;  // Absolute.

  StatusOr<std::vector<std::string>> List() const { return ListDirectory(file_.path()); }
  Status Link(const std::string& name, const std::string& new_name) const;
  Status Rename(const std::string& name, const std::string& new_name) const;
  Status Remove(const std::string& name) const;  // Succeeds if there is no such file.

 private:
  explicit Directory(File file) : file_(std::move(file)) {}

  File file_;
};

// Writes to an open file still succeed after it, or its directory, has been swapped for another.
Status CheckInPlace(const File& file);

}  // namespace leafsign
