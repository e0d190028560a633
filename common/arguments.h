// Keeps the words of a command line as they were given. Left alone, CLI11 reads `[a,b]` as a list,
// `{}` as an empty one, `++` as the end of a command, and `--flag=` as a flag whose value is the
// next word. So words are escaped on their way into it, and each option unescapes its values.
#pragma once

#include <CLI/App.hpp>
#include <optional>

#include "common/status.h"

namespace leafsign {

std::string Escaped(const std::string& word);
std::string Unescaped(const std::string& word);
// Call it once all options are there.
void UnescapeAllOptions(CLI::App& command);

// These two stand in for add_option, which would reinterpret an unescaped value once more.
// A positional list takes all remaining words, and a flag takes one each time that it is given.
CLI::Option* AddList(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                     const std::string& help);
CLI::Option* AddOptional(CLI::App& command, const std::string& name,
                         std::optional<std::string>& value, const std::string& help);

// For a command that takes a list of files. A shell's `*` also yields a file named `--help`, which
// would otherwise make `verify` succeed without reading anything.
Status CheckNoFlagIsAFile(const CLI::App& command, const std::vector<std::string>& words);

}  // namespace leafsign
