#pragma once

#include <toml++/toml.h>

#include "common/status.h"

namespace leafsign {

inline Status ConfigError(const toml::source_region& place, std::string_view problem) {
  return Error(Code::kInvalidArgument, "config file, line {}: {}", place.begin.line, problem);
}

inline Status ConfigError(const toml::parse_error& error) {
  return ConfigError(error.source(), Printable(error.description()));
}

}  // namespace leafsign
