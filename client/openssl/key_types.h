// OpenSSL knows a key type by its object identifier, so the catalogue's sets are grouped by theirs.
#pragma once

#include "crypto/algorithm.h"

namespace leafsign::provider {

struct KeyType {
  std::string name;
  std::string asn1_name;
  std::string oid;
  std::string all_names;       // Those three, as a provider lists them.
  const Algorithm* algorithm;  // The first of its sets. A stateless type has only one.
  bool prehash;
  // libssl takes a signature scheme only from the provider that it would fetch the key type from,
  // which for SLH-DSA is OpenSSL's own. So TLS is given a name for the type that only this provider
  // has, and that libssl still reads as the same identifier. Empty for other types.
  std::string tls_alias = {};
};

// These live for ever, since OpenSSL may use them while the process exits.
std::span<const KeyType> KeyTypes();
const KeyType& KeyTypeWith(std::string_view oid);

// What OpenSSL compares with its security level.
int SecurityBits(const Algorithm& algorithm);

}  // namespace leafsign::provider
