// Contexts and pre-hashing: what FIPS 205 section 10.2 puts in front of a message.
#pragma once

#include "crypto/public_key.h"

namespace leafsign {

struct Prehash {
  const char* name;  // As users give it, and as libcrypto knows it.
  size_t size;
  uint8_t number;  // The last arc of its object identifier.

  Bytes DigestOf(const Message& message) const { return HashByName(name, size, message); }
};

std::span<const Prehash> AllPrehashes();

// Null for an empty name.
StatusOr<const Prehash*> FindPrehash(std::string_view name);

// With a pre-hash, the message must have the length of its digest.
Status CheckDigest(const Prehash* prehash, ByteView message);

// The bytes to sign or verify in front of the message, which with `prehash` is the digest. They are
// empty for schemes without contexts.
StatusOr<Bytes> Frame(const PublicKey& key, ByteView context = {},
                      const Prehash* prehash = nullptr);

}  // namespace leafsign
