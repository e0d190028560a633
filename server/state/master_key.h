// The master key, whose one job is to wrap the store key.
#pragma once

#include "server/state/keyring.h"
#include "server/state/pkcs11.h"

namespace leafsign {

// The token is used if its module is named; otherwise the passphrase, if its file is.
struct MasterKey {
  std::string key_file;
  std::string passphrase_file;
  TokenKey token;

  // Generates the key file, or the token's key.
  Status CreateIfAbsent() const;

  // Given the wrapping that the new one is to replace, it refuses if this key made that too.
  StatusOr<stored::WrappedStoreKey> Wrap(const Keyring& store_key,
                                         const stored::WrappedStoreKey* former = nullptr) const;
  StatusOr<std::shared_ptr<const Keyring>> Unwrap(const stored::WrappedStoreKey& wrapped) const;
};

}  // namespace leafsign
