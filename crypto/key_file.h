// Files of public keys: one or more keys or certificates in PEM, one in DER, or a raw key.
#pragma once

#include <optional>

#include "crypto/public_key.h"

namespace leafsign {

// A certificate with the longest signature takes 140 KiB in PEM.
constexpr size_t kLargestKeyFile = size_t{1} << 20;
// Each may cost a verifier one pass over the message.
constexpr size_t kMostKeysInFile = 64;

struct KeyFileEntry {
  struct Certificate {
    std::string signature_oid;
    Bytes signature;
  };

  StatusOr<PublicKey> key;  // kUnimplemented for a sound key of another kind, such as RSA.
  std::optional<Certificate> certificate = {};
};

// Empty if the bytes are neither PEM nor DER. Nothing about a certificate is verified.
StatusOr<std::vector<KeyFileEntry>> ReadKeyFile(ByteView bytes);

// The hash-based keys of such a file, of which there must be one. If `algorithm` is given, only its
// keys count, and the file may be a raw key.
StatusOr<std::vector<PublicKey>> ReadPublicKeys(ByteView bytes,
                                                const Algorithm* algorithm = nullptr);

}  // namespace leafsign
