// An AES key that stays inside a PKCS#11 token.
#pragma once

#include "common/status.h"
#include "server/state/secret.h"

namespace leafsign {

struct TokenKey {
  std::string module;  // The path of the vendor's library.
  std::string token_label;
  std::string key_label;
  std::string pin_file;
};

constexpr size_t kTokenNonceSize = 12;

// Generates an unextractable AES-256 key, unless the token has a key with that label.
Status CreateTokenKeyIfAbsent(const TokenKey& key);

// AES-GCM. Some tokens choose the nonce themselves, and then overwrite `nonce`.
StatusOr<std::string> EncryptInToken(const TokenKey& key, std::string& nonce, const Secret& secret);
// kDataLoss if the token rejects the ciphertext.
StatusOr<Secret> DecryptInToken(const TokenKey& key, std::string nonce,
                                std::string_view ciphertext);

}  // namespace leafsign
