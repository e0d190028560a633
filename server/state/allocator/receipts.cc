#include "server/state/allocator/receipts.h"

#include <spdlog/spdlog.h>

namespace leafsign {
namespace {

using rules::Proof;

constexpr std::string_view kReceiptLabel = "receipt";

rules::Issuer IssuerOf(KeyStore& store, const stored::Receipt& receipt) {
  if (receipt.identity_tag() == store.store_file().identity_tag()) {
    return rules::Issuer::kThisStore;
  }
  if (store.witness().shared()) {
    return rules::Issuer::kOtherReplica;
  }
  return store.store_file().HasRetired(receipt.identity_tag()) ? rules::Issuer::kRetiredIdentity
                                                               : rules::Issuer::kCopy;
}

Proof Judge(KeyStore& store, const stored::Receipt& receipt) {
  const rules::Issuer issuer = IssuerOf(store, receipt);
  const HeldKey* key = store.keys().FindById(receipt.key_id());
  if (key == nullptr) {
    // A store that is restored without its witness may lack the keys that came after its backup.
    const bool restored =
        issuer == rules::Issuer::kCopy && !store.store_file().CheckAuthentic().ok();
    return restored ? Proof::kNothing : rules::JudgeReceipt(nullptr, receipt.leaf(), issuer);
  }
  return key->Ask(
      [&](const rules::Key& state) { return rules::JudgeReceipt(&state, receipt.leaf(), issuer); });
}

Status ActOn(KeyStore& store, const std::string& caller, const stored::Receipt& receipt,
             Proof proof) {
  if (proof == Proof::kRollback) {
    spdlog::error("a receipt proves that this store was rolled back; locking its stateful keys");
    RETURN_IF_ERROR(LockAfterRollback(store, caller, receipt.identity_tag()));
  }
  HeldKey* key = store.keys().FindById(receipt.key_id());
  if (proof == Proof::kNothing || key == nullptr || key->deleted()) {
    return absl::OkStatus();
  }
  const auto share = static_cast<int>(receipt.leaf() / key->pair().share_size());
  return key->Apply(
      rules::CloseShare{share},
      Act(caller, "close-share",
          fmt::format("share {}: a receipt shows that leaf {} was used", share, receipt.leaf())));
}

}  // namespace

std::string MakeReceipt(KeyStore& store, const HeldKey& key, uint64_t leaf) {
  stored::Receipt receipt;
  receipt.set_key_id(key.pair().id());
  receipt.set_leaf(leaf);
  receipt.set_identity_tag(store.store_file().identity_tag());
  return store.keyring().Seal(kReceiptLabel, receipt.SerializeAsString());
}

std::string ReceiptSeriesOf(KeyStore& store) {
  return fmt::format("{}-{}", Hex(store.keyring().id()), store.options().slot);
}

Status CheckReceipt(KeyStore& store, const std::string& caller, std::string_view sealed) {
  const auto receipt = store.keyring().UnsealAs<stored::Receipt>(kReceiptLabel, sealed);
  if (!receipt.ok() || Judge(store, *receipt) == Proof::kNothing) {
    return absl::OkStatus();
  }
  // In a cluster, it may only be newer than what this replica has read.
  RETURN_IF_ERROR(store.Follow());
  HeldKey* key = store.keys().FindById(receipt->key_id());
  RETURN_IF_ERROR(key != nullptr && store.witness().shared() ? key->CatchUp() : absl::OkStatus());
  if (Judge(store, *receipt) == Proof::kNothing) {
    return absl::OkStatus();
  }
  return store.RunBeforeSigning(
      [&store, caller, shown = *receipt, proof = std::optional<Proof>()]() mutable {
        // Another call may have acted on the same proof, so it is judged again. But a second
        // attempt keeps to the first's finding, which that may have half acted on.
        proof = proof.value_or(Judge(store, shown));
        return ActOn(store, caller, shown, *proof);
      });
}

// The note in the store's own file makes the next start finish this, if a crash comes in between.
Status LockAfterRollback(KeyStore& store, std::string_view caller, const std::string& proving_tag) {
  const bool authentic = store.store_file().CheckAuthentic().ok();
  if (authentic) {
    RETURN_IF_ERROR(store.store_file().Renew(proving_tag, /*rollback_pending=*/true));
    RETURN_IF_ERROR(
        store.journal().Write([&](Database& database) { return store.NoteIdentity(database); }));
  }
  for (HeldKey* key : store.keys().AllNamed()) {
    if (key->algorithm().stateful() && !key->Ask(rules::WhyUnavailable)) {
      RETURN_IF_ERROR(
          key->Apply(rules::RolledBack(), Act(caller, "lock", "a receipt proves a rollback")));
    }
  }
  const auto finish = [](stored::StoreRecord& record) { record.clear_rollback_pending(); };
  return authentic ? store.store_file().Change(finish) : absl::OkStatus();
}

}  // namespace leafsign
