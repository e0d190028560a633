// Many signatures of XMSS^MT or HSS share all but their bottom layer, and that shared part need be
// verified only once.
#pragma once

#include "crypto/public_key.h"

namespace leafsign {

// Remembers the last upper layers that were found valid.
class VerifiedLayers {
 public:
  using Record = std::shared_ptr<const Bytes>;

  explicit VerifiedLayers(Record record = nullptr) : record_(std::move(record)) {}

  // The verdict of `verify`, which must depend on nothing but the key and the concatenation of
  // `inputs`. It is not called if those are, byte for byte, what it last accepted.
  bool Check(const PublicKey& key, Parts inputs, const std::function<bool()>& verify);

  // To be kept for the next signature. It changes only when other layers are found valid.
  const Record& record() const { return record_; }

 private:
  Record record_;
};

}  // namespace leafsign
