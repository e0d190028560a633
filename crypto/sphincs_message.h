// The two functions through which SPHINCS+ takes in a message, for each family of hashes.
#pragma once

#include "crypto/public_key.h"

namespace leafsign {

// PRF_msg. `randomness` is n fresh bytes.
Bytes MessageRandomizer(const CodePath& path, const PublicKey& key, ByteView secret_prf,
                        ByteView randomness, ByteView frame, const Message& message);

// The first `size` bytes of H_msg, in two steps: the hash that reads the message, and what is then
// made of its digest.
MessageHash RandomizedHash(const PublicKey& key, size_t size, ByteView randomizer, ByteView frame);
Bytes RandomizedDigest(const CodePath& path, const PublicKey& key, size_t size, ByteView randomizer,
                       ByteView inner);

// RFC 2104, over SHA-256, SHA-512 or Kupyna-256, for a key of at most one block.
Bytes Hmac(const CodePath& path, HashId hash, ByteView key, const Message& message);

}  // namespace leafsign
