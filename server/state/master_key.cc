#include "server/state/master_key.h"

#include <sodium.h>
#include <unistd.h>

#include "common/pending_file.h"
#include "server/state/secret_file.h"

namespace leafsign {
namespace {

using Wrapped = stored::WrappedStoreKey;

constexpr std::string_view kPurpose = "store key";

// The second recommended setting of RFC 9106, with one lane. Part of the stored format.
constexpr uint64_t kArgonPasses = 3;
constexpr size_t kArgonMemory = size_t{64} << 20;

Wrapped::Source SourceOf(const MasterKey& master) {
  if (!master.token.module.empty()) {
    return Wrapped::PKCS11;
  }
  return master.passphrase_file.empty() ? Wrapped::KEY_FILE : Wrapped::PASSPHRASE;
}

std::string_view FlagFor(Wrapped::Source source) {
  if (source == Wrapped::PKCS11) {
    return "--pkcs11-module";
  }
  return source == Wrapped::PASSPHRASE ? "--master-passphrase-file" : "--master-key-file";
}

const char* Text(const Secret& secret) { return reinterpret_cast<const char*>(secret.data()); }

StatusOr<Keyring> FromKeyFile(const std::string& path) {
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
  return Keyring(std::move(key));
}

StatusOr<Keyring> FromPassphrase(const std::string& path, std::string salt) {
  ASSIGN_OR_RETURN(const Secret text, ReadSecretFile(path, "master passphrase file"));
  salt.resize(crypto_pwhash_SALTBYTES);
  Secret key(Keyring::kKeySize);
  if (crypto_pwhash(key.data(), key.size(), Text(text), text.size(), AsBytes(salt).data(),
                    kArgonPasses, kArgonMemory, crypto_pwhash_ALG_ARGON2ID13) != 0) {
    return Error(Code::kResourceExhausted, "a master passphrase needs 64 MiB of free memory");
  }
  return Keyring(std::move(key));
}

StatusOr<Keyring> FromFile(const MasterKey& master, const Wrapped& wrapped) {
  return wrapped.source() == Wrapped::KEY_FILE
             ? FromKeyFile(master.key_file)
             : FromPassphrase(master.passphrase_file, wrapped.salt());
}

StatusOr<Secret> Decrypt(const MasterKey& master, const Wrapped& wrapped) {
  if (wrapped.source() == Wrapped::PKCS11) {
    return DecryptInToken(master.token, wrapped.salt(), wrapped.ciphertext());
  }
  ASSIGN_OR_RETURN(const Keyring keyring, FromFile(master, wrapped));
  return keyring.Unwrap(kPurpose, wrapped.ciphertext());
}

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

Status MasterKey::CreateIfAbsent() const {
  if (SourceOf(*this) == Wrapped::PKCS11) {
    return CreateTokenKeyIfAbsent(token);
  }
  if (SourceOf(*this) == Wrapped::KEY_FILE && key_file != "-" &&
      access(key_file.c_str(), F_OK) != 0) {
    return CreateKeyFile(key_file);
  }
  return absl::OkStatus();
}

StatusOr<Wrapped> MasterKey::Wrap(const Keyring& store_key) const {
  Wrapped wrapped;
  wrapped.set_source(SourceOf(*this));
  if (wrapped.source() == Wrapped::PKCS11) {
    wrapped.set_salt(RandomString(kTokenNonceSize));
    ASSIGN_OR_RETURN(*wrapped.mutable_ciphertext(),
                     EncryptInToken(token, *wrapped.mutable_salt(), store_key.root()));
    // A wrapping that the token cannot undo would lose every key.
    RETURN_IF_ERROR(Decrypt(*this, wrapped).status());
    return wrapped;
  }
  wrapped.set_salt(RandomString(crypto_pwhash_SALTBYTES));
  ASSIGN_OR_RETURN(const Keyring keyring, FromFile(*this, wrapped));
  wrapped.set_ciphertext(keyring.Wrap(kPurpose, store_key.root()));
  return wrapped;
}

StatusOr<std::shared_ptr<const Keyring>> MasterKey::Unwrap(const Wrapped& wrapped) const {
  if (wrapped.source() != SourceOf(*this)) {
    return Error(Code::kFailedPrecondition,
                 "this store's master key is of another kind; give it with {}",
                 FlagFor(wrapped.source()));
  }
  StatusOr<Secret> root = Decrypt(*this, wrapped);
  if (absl::IsDataLoss(root.status()) || (root.ok() && root->size() != Keyring::kKeySize)) {
    return Error(
        Code::kFailedPrecondition,
        "wrong master key, or a damaged journal; give {} the one that this store was made with",
        FlagFor(wrapped.source()));
  }
  RETURN_IF_ERROR(root.status());
  return std::make_shared<const Keyring>(*std::move(root));
}

}  // namespace leafsign
