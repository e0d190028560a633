// This process's clients of leafsignd, one for each time that the provider is loaded.
#pragma once

#include <shared_mutex>

#include "client/openssl/host.h"

namespace leafsign {
class Client;
}

namespace leafsign::provider {

// A fork waits until no lease is left.
struct ClientLease {
  std::shared_lock<std::shared_mutex> lock;
  Client* client;
};

// Connects if need be, with the settings in the environment and the host's openssl.cnf.
StatusOr<ClientLease> LeaseClient(const Host& host);

// On standard error, since OpenSSL shows its error queue only after a failure.
void Warn(const std::string& text);

void Disconnect(const Host& host);

}  // namespace leafsign::provider
