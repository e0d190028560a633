#pragma once

#include "api/tls.h"
#include "server/custody/master_key.h"
#include "server/rpc/spool.h"
#include "server/state/options.h"

namespace leafsign {

struct ServeOptions {
  std::string config_file;
  std::vector<std::string> listen;
  TlsFiles tls;
  std::string metrics_listen = "127.0.0.1:9464";
  int max_calls = 256;
  int stall_seconds = 300;
  SpoolOptions spool;
};

// Finds the faults that show without a store, and otherwise says what would be served.
StatusOr<std::string> CheckOptions(const ServeOptions& options);

// Ends the process after SIGTERM or SIGINT, so it returns only if it cannot start.
// Call it before any thread is started.
Status Serve(const ServeOptions& options, StoreOptions store_options,
             const MasterKeyOptions& master);

}  // namespace leafsign
