// Public keys and their encodings.
#pragma once

#include "common/status.h"
#include "crypto/algorithm.h"

namespace leafsign {

// Always of the length, and with the code, that its algorithm demands.
class PublicKey {
 public:
  static StatusOr<PublicKey> FromRaw(const Algorithm& algorithm, ByteView raw);
  // These read a key as a certificate holds it, where LMS is always HSS with one level.
  static StatusOr<PublicKey> FromOid(std::string_view oid, ByteView raw);
  static StatusOr<PublicKey> FromDer(ByteView der);

  // Reads a SubjectPublicKeyInfo in PEM or DER. If `algorithm` is given, the key must be of it, and
  // may also be raw.
  static StatusOr<PublicKey> Parse(ByteView encoded, const Algorithm* algorithm = nullptr);

  const Algorithm& algorithm() const { return *algorithm_; }
  const std::string& oid() const {
    return prehash_only_ ? algorithm_->prehash_oid : algorithm_->oid;
  }
  const Bytes& raw() const { return raw_; }
  ByteView root() const;
  ByteView seed() const;
  // Its object identifier was that of the algorithm's pre-hash keys.
  bool prehash_only() const { return prehash_only_; }
  // An LMS key is encoded as HSS with one level. Unless told which it was, this takes either's
  // signatures.
  bool may_be_bare_lms() const { return may_be_bare_lms_; }
  Bytes Der() const;
  std::string Pem() const;

 private:
  PublicKey(const Algorithm& algorithm, ByteView raw) : algorithm_(&algorithm), raw_(Copy(raw)) {}

  const Algorithm* algorithm_;
  Bytes raw_;
  bool prehash_only_ = false;
  bool may_be_bare_lms_ = false;
};

}  // namespace leafsign
