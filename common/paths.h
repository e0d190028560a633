// Where things are when no flag says otherwise, by the XDG Base Directory Specification.
#pragma once

#include <string>

namespace leafsign {

std::string DefaultAddress();
std::string DefaultDataDirectory();
std::string DefaultWitnessDirectory();
std::string DefaultRuntimeDirectory();
std::string DefaultMasterKeyFile();
std::string ReceiptDirectory();

}  // namespace leafsign
