#pragma once

#include <functional>

namespace leafsign {

// Is told the fraction of some work that is done, and cancels the work by returning false.
using Progress = std::function<bool(double)>;

}  // namespace leafsign
