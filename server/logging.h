#pragma once

namespace leafsign {

// Logs go to standard error, a line each.
void StartLogging(bool json);

}  // namespace leafsign
