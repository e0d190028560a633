// `leafsign bench --key`: many calls at once to a running daemon.
#pragma once

#include "client/cli/session.h"

namespace leafsign {

struct LoadFlags {
  std::string key;
  unsigned in_flight = 32;
  std::optional<uint64_t> count;
  std::optional<uint64_t> seconds;
};

Status LoadDaemon(Session& session, const LoadFlags& flags);

}  // namespace leafsign
