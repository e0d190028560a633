// The small files in which a client remembers something about a key from one run to the next.
#pragma once

#include <optional>

#include "common/status.h"

namespace leafsign {

class StateFiles {
 public:
  // With no directory, nothing is kept.
  explicit StateFiles(std::string directory) : directory_(std::move(directory)) {}

  // Stands for an address in a file's name.
  static std::string TagOf(std::string_view server);

  // The file is KEY@TAG.
  std::optional<std::string> Read(const std::string& key, std::string_view tag) const;
  Status Write(const std::string& key, std::string_view tag, std::string_view bytes) const;

 private:
  std::optional<std::string> PathOf(const std::string& key, std::string_view tag) const;

  std::string directory_;
};

}  // namespace leafsign
