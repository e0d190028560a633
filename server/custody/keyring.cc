#include "server/custody/keyring.h"

#include <sodium.h>

#include "crypto/check.h"
#include "crypto/wipe.h"

namespace leafsign {
namespace {

constexpr size_t kMacSize = 32;
constexpr size_t kIdSize = 16;
constexpr size_t kNonceSize = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t kTagSize = crypto_aead_xchacha20poly1305_ietf_ABYTES;

// Keyed BLAKE2b-256 of length(label) || label || bytes.
void KeyedHash(const Secret& key, std::string_view label, std::string_view bytes, uint8_t* output) {
  const Bytes length = ToBigEndian(label.size(), 4);
  crypto_generichash_state state;
  crypto_generichash_init(&state, key.data(), key.size(), kMacSize);
  for (const ByteView part : {ByteView(length), AsBytes(label), AsBytes(bytes)}) {
    crypto_generichash_update(&state, part.data(), part.size());
  }
  crypto_generichash_final(&state, output, kMacSize);
  sodium_memzero(&state, sizeof state);
  WipeStack();
}

// Neither kind of name can hold a space.
std::string AssociatedData(const stored::KeyPair& pair) {
  return fmt::format("{} {} {} {}", pair.name(), pair.version(), pair.algorithm(),
                     pair.public_key());
}

}  // namespace

Status NewerFormat(std::string_view what) {
  return Error(Code::kFailedPrecondition, "{} is in a newer format than {}; upgrade leafsign", what,
               kFormatVersion);
}

Keyring::Keyring(Secret root)
    : root_(std::move(root)),
      mac_key_(Derive("mac")),
      wrapping_key_(Derive("wrap")),
      id_(AsString(Derive("id").view().first(kIdSize))) {}

Secret Keyring::Derive(std::string_view purpose, std::string_view salt) const {
  LEAFSIGN_CHECK(root_.size() == kKeySize);
  Secret key(kKeySize);
  KeyedHash(root_, purpose, salt, key.data());
  return key;
}

std::string Keyring::Mac(std::string_view label, std::string_view bytes) const {
  std::array<uint8_t, kMacSize> mac{};
  KeyedHash(mac_key_, label, bytes, mac.data());
  return AsString(mac);
}

std::string Keyring::Seal(std::string_view label, std::string_view payload) const {
  std::string sealed(1, kFormatVersion);
  sealed += payload;
  return sealed += Mac(label, sealed);
}

StatusOr<std::string_view> Keyring::Unseal(std::string_view label, std::string_view sealed) const {
  const std::string_view body = sealed.substr(0, sealed.size() - kMacSize);
  if (sealed.size() <= kMacSize ||
      sodium_memcmp(Mac(label, body).data(), &sealed[body.size()], kMacSize) != 0) {
    return Error(Code::kDataLoss, "a sealed record is damaged");
  }
  if (static_cast<uint8_t>(body.front()) > kFormatVersion) {
    return NewerFormat("a stored record");
  }
  return body.substr(1);
}

std::string Keyring::Wrap(std::string_view associated_data, const Secret& secret) const {
  const std::string nonce = RandomString(kNonceSize);
  Bytes ciphertext(secret.size() + kTagSize);
  crypto_aead_xchacha20poly1305_ietf_encrypt(
      ciphertext.data(), nullptr, secret.data(), secret.size(), AsBytes(associated_data).data(),
      associated_data.size(), nullptr, AsBytes(nonce).data(), wrapping_key_.data());
  WipeStack();
  return nonce + AsString(ciphertext);
}

StatusOr<Secret> Keyring::Unwrap(std::string_view associated_data, std::string_view wrapped) const {
  if (wrapped.size() >= kNonceSize + kTagSize && wrapped.size() <= Secret::kLargest) {
    ByteView ciphertext = AsBytes(wrapped);
    const ByteView nonce = TakeFront(ciphertext, kNonceSize);
    Secret secret(ciphertext.size() - kTagSize);
    const int result = crypto_aead_xchacha20poly1305_ietf_decrypt(
        secret.data(), nullptr, nullptr, ciphertext.data(), ciphertext.size(),
        AsBytes(associated_data).data(), associated_data.size(), nonce.data(),
        wrapping_key_.data());
    WipeStack();
    if (result == 0) {
      return secret;
    }
  }
  return Error(Code::kDataLoss, "a wrapped key is damaged");
}

void Keyring::WrapSeeds(const Secret& seeds, stored::KeyPair& pair) const {
  pair.set_wrapped_seeds(Wrap(AssociatedData(pair), seeds));
}

StatusOr<Secret> Keyring::UnwrapSeeds(const stored::KeyPair& pair) const {
  return Unwrap(AssociatedData(pair), pair.wrapped_seeds());
}

}  // namespace leafsign
