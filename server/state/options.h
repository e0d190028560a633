#pragma once

#include <absl/time/clock.h>

#include "crypto/kernels.h"
#include "server/state/call.h"
#include "server/state/ledger.h"

namespace leafsign {

struct StoreOptions {
  std::string data_directory;
  std::string witness_directory;
  bool ephemeral = false;
  CodePath code_path = {};
  unsigned threads = 1;  // For one piece of work, and for the calls on one key.
  Clock clock = absl::Now;
  std::function<void(absl::Duration)> observe_reservation = [](absl::Duration) {};
};

}  // namespace leafsign
