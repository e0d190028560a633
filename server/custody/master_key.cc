#include "server/custody/master_key.h"

namespace leafsign {
namespace {

std::string_view FlagFor(MasterKey::Wrapped::Source source) {
  if (source == MasterKey::Wrapped::PKCS11) {
    return "--pkcs11-module";
  }
  return source == MasterKey::Wrapped::PASSPHRASE ? "--master-passphrase-file"
                                                  : "--master-key-file";
}

}  // namespace

MasterKey::Wrapped::Source MasterKey::source() const {
  if (!options_.token.module.empty()) {
    return Wrapped::PKCS11;
  }
  return options_.passphrase_file.empty() ? Wrapped::KEY_FILE : Wrapped::PASSPHRASE;
}

Status MasterKey::Open(bool may_create) {
  if (wrapper_) {
    return absl::OkStatus();
  }
  if (source() == Wrapped::PKCS11) {
    ASSIGN_OR_RETURN(wrapper_, OpenToken(options_.token, may_create));
  } else if (source() == Wrapped::PASSPHRASE) {
    ASSIGN_OR_RETURN(wrapper_, OpenPassphrase(options_.passphrase_file));
  } else {
    ASSIGN_OR_RETURN(wrapper_, OpenKeyFile(options_.key_file, may_create));
  }
  return absl::OkStatus();
}

StatusOr<MasterKey::Wrapped> MasterKey::Wrap(const Keyring& store_key) {
  RETURN_IF_ERROR(Open(/*may_create=*/false));
  Wrapped wrapped;
  wrapped.set_source(source());
  RETURN_IF_ERROR(wrapper_->Wrap(store_key.root(), wrapped));
  return wrapped;
}

StatusOr<std::shared_ptr<const Keyring>> MasterKey::Unwrap(const Wrapped& wrapped) {
  if (wrapped.source() != source()) {
    return Error(Code::kFailedPrecondition,
                 "this store's master key is of another kind; give it with {}",
                 FlagFor(wrapped.source()));
  }
  RETURN_IF_ERROR(Open(/*may_create=*/false));
  StatusOr<Secret> root = wrapper_->Unwrap(wrapped);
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
