// The TOML file that --config names.
#pragma once

#include <toml++/toml.h>

#include "common/status.h"

namespace leafsign {

// Empty if there is no path.
StatusOr<std::string> ReadConfigFile(const std::string& path);
StatusOr<toml::table> ParseConfig(std::string_view text);

std::string ConfigPlace(const toml::source_region& place);
Status ConfigError(const toml::source_region& place, std::string_view problem);

}  // namespace leafsign
