// Verifying against several public keys, of which any may have signed.
#pragma once

#include "crypto/scheme.h"

namespace leafsign {

class KeySet {
 public:
  // Leaves out the keys that take no such context, pre-hash or counter, and fails if that is all.
  static StatusOr<KeySet> For(std::span<const PublicKey> keys, ByteView context,
                              const Prehash* prehash, bool rapid);

  size_t size() const { return members_.size(); }

  // The position, among the keys that For was given, of the first that made the signature. It may
  // read the message once for each. `counter` is used only if the set is rapid.
  std::optional<size_t> FindSigner(const CodePath& path, const Message& message, ByteView signature,
                                   ByteView counter) const;

 private:
  struct Member {
    size_t position;
    PublicKey key;
    Bytes frame;
  };

  std::vector<Member> members_;
  bool rapid_ = false;
};

}  // namespace leafsign
