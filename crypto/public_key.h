// Public keys and their encodings.
#pragma once

#include "common/status.h"
#include "crypto/algorithm.h"

namespace leafsign {

// Always of the length, and with the code, that its algorithm demands.
class PublicKey {
 public:
  static StatusOr<PublicKey> FromRaw(const Algorithm& algorithm, ByteView raw);
  // The same, but a one-level key may come in the form of LMS or in that of HSS.
  static StatusOr<PublicKey> FromEitherForm(const Algorithm& algorithm, ByteView raw);

  // These read a key as a certificate holds it, where LMS is always HSS with one level. They also
  // take the older encodings that docs/algorithms.md lists. A key of no known set is
  // kUnimplemented.
  static StatusOr<PublicKey> FromOid(std::string_view oid, ByteView bits);
  static StatusOr<PublicKey> FromDer(ByteView der);

  const Algorithm& algorithm() const { return *algorithm_; }
  const std::string& oid() const {
    return prehash_only_ ? algorithm_->prehash_oid : algorithm_->oid;
  }
  const Bytes& raw() const { return raw_; }
  ByteView root() const;
  ByteView seed() const;
  // Its object identifier was that of the algorithm's pre-hash keys.
  bool prehash_only() const { return prehash_only_; }
  Bytes Der() const;
  std::string Pem() const;

 private:
  PublicKey(const Algorithm& algorithm, ByteView raw) : algorithm_(&algorithm), raw_(Copy(raw)) {}

  const Algorithm* algorithm_;
  Bytes raw_;
  bool prehash_only_ = false;
};

// Whether it is a SubjectPublicKeyInfo, of whatever algorithm.
bool IsKeyInfo(ByteView der);

}  // namespace leafsign
