#pragma once

#include <sys/stat.h>

#include <array>
#include <string>
#include <utility>

namespace leafsign {

// Notices that a file was rewritten or replaced, at the cost of one system call.
class FileWatch {
 public:
  // Make it before the file is first read, so that no change is missed.
  explicit FileWatch(std::string path) : path_(std::move(path)) { Changed(); }

  // Since the last call. Never true of a pipe or a missing file, which cannot be read again.
  bool Changed() {
    struct stat facts = {};
    if (path_.empty() || stat(path_.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
      return false;
    }
    const Stamp now = {static_cast<int64_t>(facts.st_ino), facts.st_size, facts.st_ctim.tv_sec,
                       facts.st_ctim.tv_nsec};
    return std::exchange(last_, now) != now;
  }

 private:
  using Stamp = std::array<int64_t, 4>;

  std::string path_;
  Stamp last_ = {};
};

}  // namespace leafsign
