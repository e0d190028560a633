#pragma once

#include "api/tls.h"
#include "server/state/witness/shared_table.h"

namespace leafsign {

struct EtcdOptions {
  std::vector<std::string> urls;  // http://HOST:PORT or https://HOST:PORT, for each member.
  TlsFiles tls;
  std::string prefix = "/leafsign";
};

// Connects at the first call.
StatusOr<std::shared_ptr<SharedTable>> OpenEtcd(const EtcdOptions& options);

}  // namespace leafsign
