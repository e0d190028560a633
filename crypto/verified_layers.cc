#include "crypto/verified_layers.h"

namespace leafsign {

bool VerifiedLayers::Check(const PublicKey& key, Parts inputs,
                           const std::function<bool()>& verify) {
  if (key.algorithm().layers == 1) {
    return verify();  // There is nothing to save.
  }
  // Raw keys of different sets may be equal, so the name is part of it.
  const std::string& name = key.algorithm().name;
  Bytes claim =
      Concatenate({ToBigEndian(name.size(), 1), AsBytes(name), key.raw(), Concatenate(inputs)});
  if (record_ != nullptr && *record_ == claim) {
    return true;
  }
  if (!verify()) {
    return false;
  }
  record_ = std::make_shared<const Bytes>(std::move(claim));
  return true;
}

}  // namespace leafsign
