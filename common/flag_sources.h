// Flags from outside the command line: LEAFSIGN_* variables, and then the config file. CLI11's own
// support for these differs between its versions, and some of them ignore a bad value in silence.
#pragma once

#include <CLI/App.hpp>
#include <span>

#include "common/status.h"

namespace leafsign {

// Gives values to the chosen commands' flags that have none. It passes over those that are not
// `configurable`. `tables` are the config file's keys that are not flags.
Status FillInFlags(CLI::App& root, const std::string& config_file,
                   std::span<const std::string_view> tables);

// Once `other` has a value, a weaker source gives none to `option`. Options that exclude each other
// are treated so without this.
void YieldTo(const CLI::Option* option, const CLI::Option* other);

// Empty if it is not set.
std::string Variable(const std::string& name);

}  // namespace leafsign
