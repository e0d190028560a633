// One kind of master key. An object reads its secret file once, since that may be a pipe.
#pragma once

#include <memory>

#include "common/status.h"
#include "server/custody/secret.h"
#include "server/records.pb.h"

namespace leafsign {

class Wrapper {
 public:
  virtual ~Wrapper() = default;

  // Sets the salt and the ciphertext.
  virtual Status Wrap(const Secret& secret, stored::WrappedStoreKey& wrapped) = 0;
  // kDataLoss if this key did not wrap it.
  virtual StatusOr<Secret> Unwrap(const stored::WrappedStoreKey& wrapped) = 0;
};

// With `may_create`, these two generate a key that is absent.
StatusOr<std::unique_ptr<Wrapper>> OpenKeyFile(const std::string& path, bool may_create);

struct TokenKey {
  std::string module;  // The path of the vendor's PKCS#11 library.
  std::string token_label;
  std::string key_label;
  std::string pin_file;
  std::string refusal_file;  // Where a PIN that the token has refused is noted.
};
// An unextractable AES-256 key, used with CBC, or with GCM on a token that has only that.
StatusOr<std::unique_ptr<Wrapper>> OpenToken(const TokenKey& key, bool may_create);

StatusOr<std::unique_ptr<Wrapper>> OpenPassphrase(const std::string& path);

}  // namespace leafsign
