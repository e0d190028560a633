// The small files in which a client remembers something about a key from one run to the next.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "common/status.h"

namespace leafsign {

class StateFiles {
 public:
  // With no directory, nothing is kept.
  explicit StateFiles(std::string directory) : directory_(std::move(directory)) {}

  // Stands for any text, such as an address, in a file's name.
  static std::string TagOf(std::string_view text);

  // The file is KEY@TAG.
  std::optional<std::string> Read(const std::string& key, std::string_view tag) const;
  Status Write(const std::string& key, std::string_view tag, std::string_view bytes) const;
  // The names in the folder KEY@TAG.
  std::vector<std::string> List(const std::string& key, std::string_view tag) const;
  // Those that have any file.
  std::set<std::string> Keys() const;

 private:
  std::optional<std::string> PathOf(const std::string& key, std::string_view tag) const;

  std::string directory_;
};

}  // namespace leafsign
