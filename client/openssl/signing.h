// Signing through the daemon, and verifying without it, in the forms that certificates use.
#pragma once

#include "client/openssl/key.h"

namespace leafsign::provider {

// For a key that is held. Whatever can be refused is refused before a leaf is spent.
StatusOr<Bytes> SignWith(const Key& key, ByteView context, ByteView message);

// A wrong signature is an error.
Status VerifyWith(const Key& key, ByteView context, ByteView message, ByteView signature);

// The schemes take SHA-2 and SHAKE from libcrypto, which a configuration can leave without them.
Status CheckLibcryptoHashes();

}  // namespace leafsign::provider
