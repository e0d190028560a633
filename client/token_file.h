#pragma once

#include <mutex>

#include "common/file_watch.h"
#include "common/status.h"

namespace leafsign {

// A bearer token, which may be replaced while in use. Safe to call from several threads.
class TokenFile {
 public:
  // With no path, there is no token.
  explicit TokenFile(std::string path) : path_(std::move(path)), watch_(path_) {}

  // Call it once, before any thread calls `token`.
  Status Load();
  // The last one that the file held.
  std::string token();

 private:
  const std::string path_;
  std::mutex mutex_;
  FileWatch watch_;
  std::string token_;
};

}  // namespace leafsign
