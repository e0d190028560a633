// The provider's calls to leafsignd. It connects when first needed, and again after a fork. Safe to
// call from several threads.
#pragma once

#include "client/openssl/host.h"
#include "crypto/public_key.h"

namespace leafsign::provider {

// One version of a key in the daemon.
struct RemoteKey {
  std::string name;
  uint32_t version = 0;
};

// For the version 0, this finds the newest and fills it in.
StatusOr<PublicKey> FetchPublicKey(const Host& host, RemoteKey& key);

StatusOr<Bytes> SignInDaemon(const Host& host, const RemoteKey& key, ByteView context,
                             ByteView message);

}  // namespace leafsign::provider
