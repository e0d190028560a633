#pragma once

#include <CLI/App.hpp>

namespace leafsign {

// A script for bash or zsh that completes the program's commands and flags.
std::string CompletionScript(const CLI::App& root);

// The shell completes the option's value with the first column that this command prints, below its
// heading. Returns the option.
CLI::Option* CompleteFrom(CLI::Option* option, const std::string& command);

}  // namespace leafsign
