#include "common/config_file.h"

#include "common/file.h"

namespace leafsign {

StatusOr<std::string> ReadConfigFile(const std::string& path) {
  constexpr size_t kLargestFile = size_t{4} << 20;
  if (path.empty()) {
    return "";
  }
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(std::string text, file.ReadUpTo(kLargestFile));
  if (text.size() > kLargestFile) {
    return Error(Code::kInvalidArgument, "the config {} is over the limit of 4 MiB", Quoted(path));
  }
  return text;
}

StatusOr<toml::table> ParseConfig(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return ConfigError(error.source(), Printable(error.description()));
  }
}

std::string ConfigPlace(const toml::source_region& place) {
  return fmt::format("config file, line {}", place.begin.line);
}

Status ConfigError(const toml::source_region& place, std::string_view problem) {
  return Error(Code::kInvalidArgument, "{}: {}", ConfigPlace(place), problem);
}

}  // namespace leafsign
