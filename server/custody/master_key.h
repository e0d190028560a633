// The master key, whose one job is to wrap the store key.
#pragma once

#include "server/custody/keyring.h"
#include "server/custody/wrapper.h"

namespace leafsign {

// The token is used if its module is named; otherwise the passphrase, if its file is.
struct MasterKeyOptions {
  std::string key_file;
  std::string passphrase_file;
  TokenKey token;
};

// It opens the key at its first use, and wipes it when it is destroyed.
class MasterKey {
 public:
  using Wrapped = stored::WrappedStoreKey;

  explicit MasterKey(MasterKeyOptions options) : options_(std::move(options)) {}

  // Generates the key file, or the token's key.
  Status CreateIfAbsent() { return Open(/*may_create=*/true); }

  StatusOr<Wrapped> Wrap(const Keyring& store_key);
  StatusOr<std::shared_ptr<const Keyring>> Unwrap(const Wrapped& wrapped);

 private:
  Wrapped::Source source() const;
  Status Open(bool may_create);

  MasterKeyOptions options_;
  std::unique_ptr<Wrapper> wrapper_;
};

}  // namespace leafsign
