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

// Each use of the master key reads it once, since it may come through a pipe.
StatusOr<Secret> ReadText(const MasterKey& master) {
  return SourceOf(master) == Wrapped::KEY_FILE
             ? ReadSecretFile(master.key_file, "master key file")
             : ReadSecretFile(master.passphrase_file, "master passphrase file");
}

StatusOr<Keyring> FromKeyFile(const Secret& text, const std::string& path) {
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

StatusOr<Keyring> FromPassphrase(const Secret& text, std::string salt) {
  salt.resize(crypto_pwhash_SALTBYTES);
  Secret key(Keyring::kKeySize);
  if (crypto_pwhash(key.data(), key.size(), Text(text), text.size(), AsBytes(salt).data(),
                    kArgonPasses, kArgonMemory, crypto_pwhash_ALG_ARGON2ID13) != 0) {
    return Error(Code::kResourceExhausted, "a master passphrase needs 64 MiB of free memory");
  }
  return Keyring(std::move(key));
}

StatusOr<Keyring> FromText(const MasterKey& master, const Secret& text, const Wrapped& wrapped) {
  return SourceOf(master) == Wrapped::KEY_FILE ? FromKeyFile(text, master.key_file)
                                               : FromPassphrase(text, wrapped.salt());
}

StatusOr<Secret> DecryptWithText(const MasterKey& master, const Secret& text,
                                 const Wrapped& wrapped) {
  ASSIGN_OR_RETURN(const Keyring keyring, FromText(master, text, wrapped));
  return keyring.Unwrap(kPurpose, wrapped.ciphertext());
}

StatusOr<Secret> Decrypt(const MasterKey& master, const Wrapped& wrapped) {
  if (wrapped.source() == Wrapped::PKCS11) {
    return DecryptInToken(master.token, wrapped.salt(), wrapped.ciphertext());
  }
  ASSIGN_OR_RETURN(const Secret text, ReadText(master));
  return DecryptWithText(master, text, wrapped);
}

Status Unchanged() {
  return Error(Code::kInvalidArgument,
               "the new master key is the one that the store has already; nothing was changed");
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

StatusOr<Wrapped> MasterKey::Wrap(const Keyring& store_key, const Wrapped* former) const {
  Wrapped wrapped;
  wrapped.set_source(SourceOf(*this));
  const bool same_kind = former != nullptr && former->source() == wrapped.source();
  if (wrapped.source() == Wrapped::PKCS11) {
    RETURN_IF_ERROR(same_kind && Decrypt(*this, *former).ok() ? Unchanged() : absl::OkStatus());
    wrapped.set_salt(RandomString(kTokenNonceSize));
    ASSIGN_OR_RETURN(*wrapped.mutable_ciphertext(),
                     EncryptInToken(token, *wrapped.mutable_salt(), store_key.root()));
    // A wrapping that the token cannot undo would lose every key.
    RETURN_IF_ERROR(Decrypt(*this, wrapped).status());
    return wrapped;
  }
  ASSIGN_OR_RETURN(const Secret text, ReadText(*this));
  if (same_kind && DecryptWithText(*this, text, *former).ok()) {
    return Unchanged();
  }
  wrapped.set_salt(RandomString(crypto_pwhash_SALTBYTES));
  ASSIGN_OR_RETURN(const Keyring keyring, FromText(*this, text, wrapped));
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
