// The names of PKCS#11's results.
#pragma once

#include <string>

namespace leafsign {

// A vendor's own is given as a number.
std::string Pkcs11ErrorName(unsigned long result);

}  // namespace leafsign
