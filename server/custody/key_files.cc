// The two kinds of master key that are files: a key, and a passphrase.
#include <sodium.h>
#include <unistd.h>

#include "common/pending_file.h"
#include "server/custody/keyring.h"
#include "server/custody/secret_file.h"
#include "server/custody/wrapper.h"

namespace leafsign {
namespace {

constexpr std::string_view kPurpose = "store key";

// The second recommended setting of RFC 9106, with one lane. Part of the stored format.
constexpr uint64_t kArgonPasses = 3;
constexpr size_t kArgonMemory = size_t{64} << 20;

const char* Text(const Secret& secret) { return reinterpret_cast<const char*>(secret.data()); }

class KeyFile final : public Wrapper {
 public:
  explicit KeyFile(Secret key) : keyring_(std::move(key)) {}

  Status Wrap(const Secret& secret, stored::WrappedStoreKey& wrapped) override {
    wrapped.set_ciphertext(keyring_.Wrap(kPurpose, secret));
    return absl::OkStatus();
  }
  StatusOr<Secret> Unwrap(const stored::WrappedStoreKey& wrapped) override {
    return keyring_.Unwrap(kPurpose, wrapped.ciphertext());
  }

 private:
  Keyring keyring_;
};

class Passphrase final : public Wrapper {
 public:
  explicit Passphrase(Secret text) : text_(std::move(text)) {}

  Status Wrap(const Secret& secret, stored::WrappedStoreKey& wrapped) override {
    wrapped.set_salt(RandomString(crypto_pwhash_SALTBYTES));
    ASSIGN_OR_RETURN(Secret key, Stretch(wrapped.salt()));
    return KeyFile(std::move(key)).Wrap(secret, wrapped);
  }
  StatusOr<Secret> Unwrap(const stored::WrappedStoreKey& wrapped) override {
    ASSIGN_OR_RETURN(Secret key, Stretch(wrapped.salt()));
    return KeyFile(std::move(key)).Unwrap(wrapped);
  }

 private:
  StatusOr<Secret> Stretch(std::string salt) const {
    salt.resize(crypto_pwhash_SALTBYTES);
    Secret key(Keyring::kKeySize);
    if (crypto_pwhash(key.data(), key.size(), Text(text_), text_.size(), AsBytes(salt).data(),
                      kArgonPasses, kArgonMemory, crypto_pwhash_ALG_ARGON2ID13) != 0) {
      return Error(Code::kResourceExhausted, "a master passphrase needs 64 MiB of free memory");
    }
    return key;
  }

  Secret text_;
};

Status CreateKeyFile(const std::string& path) {
  const Secret key = Secret::Random(Keyring::kKeySize);
  Secret text(2 * key.size() + 1);
  sodium_bin2hex(reinterpret_cast<char*>(text.data()), text.size(), key.data(), key.size());
  text.data()[text.size() - 1] = '\n';
  RETURN_IF_ERROR(MakeDirectories(ParentOf(path)));
  ASSIGN_OR_RETURN(PendingFile pending, PendingFile::Create(path, S_IRUSR | S_IWUSR));
  return pending.Finish({Text(text), text.size()}, PendingFile::Existing::kRefuse);
}

}  // namespace

StatusOr<std::unique_ptr<Wrapper>> OpenKeyFile(const std::string& path, bool may_create) {
  if (may_create && path != "-" && access(path.c_str(), F_OK) != 0) {
    RETURN_IF_ERROR(CreateKeyFile(path));
  }
  ASSIGN_OR_RETURN(const Secret text, ReadSecretFile(path, "master key file"));
  Secret key(Keyring::kKeySize);
  if (text.size() != 2 * key.size() ||
      sodium_hex2bin(key.data(), key.size(), Text(text), text.size(), nullptr, nullptr, nullptr) !=
          0) {
    return Error(
        Code::kFailedPrecondition,
        "the master key file {} must hold 64 hexadecimal digits, as `leafsignd init` writes them",
        Quoted(path));
  }
  return std::make_unique<KeyFile>(std::move(key));
}

StatusOr<std::unique_ptr<Wrapper>> OpenPassphrase(const std::string& path) {
  ASSIGN_OR_RETURN(Secret text, ReadSecretFile(path, "master passphrase file"));
  return std::make_unique<Passphrase>(std::move(text));
}

}  // namespace leafsign
