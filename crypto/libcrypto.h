// Reading libcrypto's ASN.1 objects.
#pragma once

#include <absl/cleanup/cleanup.h>
#include <openssl/err.h>
#include <openssl/x509.h>

#include <array>

#include "crypto/bytes.h"
#include "crypto/check.h"
#include "crypto/owned.h"

namespace leafsign {

// While the result lives, libcrypto's new errors are kept from the caller's error queue.
inline auto ForgetErrors() {
  ERR_set_mark();
  return absl::Cleanup([] { ERR_pop_to_mark(); });
}

inline ByteView BytesOf(const ASN1_STRING* string) {
  return {ASN1_STRING_get0_data(string), static_cast<size_t>(ASN1_STRING_length(string))};
}

// In dotted form.
inline std::string OidOf(const X509_ALGOR* algorithm) {
  std::array<char, 128> oid = {};
  OBJ_obj2txt(oid.data(), oid.size(), algorithm->algorithm, /*no_name=*/1);
  return oid.data();
}

inline Bytes DerOf(const X509_PUBKEY* info) {
  uint8_t* data = nullptr;
  const int size = i2d_X509_PUBKEY(info, &data);
  LEAFSIGN_CHECK(size >= 0);
  Bytes der(data, data + size);
  OPENSSL_free(data);
  return der;
}

}  // namespace leafsign
