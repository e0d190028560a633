// The file that carries keys between stores.
#pragma once

#include "server/state/key_record.h"
#include "server/state/storage.h"

namespace leafsign {

// On both sides of a bundle, the keys' seeds are wrapped by the store at hand.
StatusOr<std::string> SealBundle(const Keyring& store_key, const Identity& recipient,
                                 stored::BundleContents contents);
StatusOr<stored::BundleContents> OpenBundle(Storage& storage, const std::string& bytes);

}  // namespace leafsign
