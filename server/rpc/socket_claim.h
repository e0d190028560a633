#pragma once

#include "common/file.h"

namespace leafsign {

// gRPC would take over the path of a running server in silence. This refuses a path that is in use,
// and keeps other daemons off it for as long as the returned file stays open.
StatusOr<File> ClaimSocketPath(const std::string& path);

}  // namespace leafsign
