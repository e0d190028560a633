// Where things are when no flag says otherwise, by the XDG Base Directory Specification.
#pragma once

#include <array>
#include <string>

namespace leafsign {

std::string DefaultAddress();
std::string DefaultDataDirectory();
std::string DefaultWitnessDirectory();
std::string DefaultRuntimeDirectory();
std::array<std::string, 2> UsualRuntimeDirectories();  // Without a login session, and in one.
std::string DefaultMasterKeyFile();
std::string ReceiptDirectory();

}  // namespace leafsign
