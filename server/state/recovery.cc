#include "server/state/recovery.h"

#include <spdlog/spdlog.h>

#include "server/state/cluster_rules.h"

namespace leafsign {
namespace {

using IfLocked = HeldKey::IfLocked;

constexpr std::string_view kReceiptLabel = "receipt";

template <class Request>
StatusOr<HeldKey*> FindForShare(Store& store, const Request& request) {
  ASSIGN_OR_RETURN(HeldKey * key, store.keys().Find(request.name(), request.key_version()));
  if (!key->algorithm().stateful()) {
    return Error(Code::kInvalidArgument, "{} is stateless, and has no shares", key->Title());
  }
  if (!request.has_share()) {
    return Error(Code::kInvalidArgument, "the number of a reserve share is needed");
  }
  return key;
}

Status RenewIfLost(Store& store, const Call& call) {
  if (store.store_file().CheckAuthentic().ok()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(store.store_file().Renew());
  ASSIGN_OR_RETURN(const Identity identity, store.store_file().identity());
  return store.ledger().Record({Act(call.caller, "renew-identity", identity.Text())});
}

enum class Proof : uint8_t {
  kNothing,
  kRollback,
  kOpenedElsewhere,  // A recovered copy of this store has opened a share that is in reserve here.
};

int ShareOf(const HeldKey& key, const stored::Receipt& receipt) {
  return static_cast<int>(receipt.leaf() / key.pair().share_size());
}

Proof Judge(Store& store, const stored::Receipt& receipt) {
  const bool ours = receipt.identity_tag() == store.store_file().identity_tag();
  const HeldKey* key = store.keys().FindById(receipt.key_id());
  if (key == nullptr) {
    return ours ? Proof::kRollback : Proof::kNothing;
  }
  const Share share = key->SnapshotOf(ShareOf(*key, receipt));
  const bool held = share.state() == Share::HELD;
  if ((held && (share.slot() != store.options().slot ||
                receipt.leaf() % key->pair().share_size() < share.mark())) ||
      !key->CheckUnlocked().ok()) {
    return Proof::kNothing;
  }
  return ours || held ? Proof::kRollback : Proof::kOpenedElsewhere;
}

Status ActOn(Store& store, const std::string& caller, const stored::Receipt& receipt, Proof proof) {
  if (proof == Proof::kRollback) {
    spdlog::error("a receipt proves that this store was rolled back; locking its stateful keys");
    RETURN_IF_ERROR(LockAfterRollback(store, caller));
  }
  HeldKey* key = store.keys().FindById(receipt.key_id());
  if (proof == Proof::kNothing || key == nullptr || key->deleted()) {
    return absl::OkStatus();
  }
  const int share = ShareOf(*key, receipt);
  return key->Change(Act(caller, "close-share"), IfLocked::kWriteWitness, [&](KeyRecord& record) {
    CloseShare(record, share);
    record.mutable_shares(share)->set_spoiled(store.cluster() != nullptr);
    return fmt::format("share {}: a receipt shows that leaf {} was used", share, receipt.leaf());
  });
}

}  // namespace

std::string MakeReceipt(Store& store, const HeldKey& key, uint64_t leaf) {
  stored::Receipt receipt;
  receipt.set_key_id(key.pair().id());
  receipt.set_leaf(leaf);
  receipt.set_identity_tag(store.store_file().identity_tag());
  return store.keyring().Seal(kReceiptLabel, receipt.SerializeAsString());
}

Status CheckReceipt(Store& store, const Call& call, std::string_view sealed) {
  const auto receipt = store.keyring().UnsealAs<stored::Receipt>(kReceiptLabel, sealed);
  if (!receipt.ok() || Judge(store, *receipt) == Proof::kNothing) {
    return absl::OkStatus();
  }
  if (store.cluster() != nullptr) {  // It may only be newer than what this replica has read.
    RETURN_IF_ERROR(store.Follow());
    HeldKey* key = store.keys().FindById(receipt->key_id());
    RETURN_IF_ERROR(key != nullptr ? key->CatchUp() : absl::OkStatus());
    if (Judge(store, *receipt) == Proof::kNothing) {
      return absl::OkStatus();
    }
  }
  return store.Insist(
      [&store, caller = call.caller, shown = *receipt, proof = std::optional<Proof>()]() mutable {
        // Another call may have acted on the same proof. A second attempt keeps to the first's
        // finding.
        proof = proof.value_or(Judge(store, shown));
        return ActOn(store, caller, shown, *proof);
      });
}

Status LockAfterRollback(Store& store, std::string_view caller) {
  const bool authentic = store.store_file().CheckAuthentic().ok();
  if (authentic) {
    RETURN_IF_ERROR(store.store_file().Renew(/*rollback_pending=*/true));
  }
  for (HeldKey* key : store.keys().AllNamed()) {
    if (key->algorithm().stateful() && key->CheckUnlocked().ok()) {
      RETURN_IF_ERROR(
          key->Change(Act(caller, "lock"), IfLocked::kSpareWitness, [&](KeyRecord& record) {
            if (store.cluster() != nullptr) {
              SpoilOwnShares(record);
            }
            record.set_rolled_back(true);
            return "a receipt proves a rollback";
          }));
    }
  }
  const auto finish = [](stored::StoreRecord& record) { record.clear_rollback_pending(); };
  return authentic ? store.store_file().Change(finish) : absl::OkStatus();
}

Status RecoverKey(Store& store, const Call& call, const v1::RecoverKeyRequest& request) {
  return store.Administer([&]() -> Status {
    ASSIGN_OR_RETURN(HeldKey * key, FindForShare(store, request));
    // A cluster cannot always tell that etcd and a journal have both gone back.
    if (key->CheckUnlocked().ok() && store.cluster() == nullptr) {
      return Error(Code::kFailedPrecondition,
                   "{} is not locked; `leafsign key open-share` opens a reserve share without "
                   "closing others",
                   key->Title());
    }
    const std::optional<KeyRecord> stale = key->stale();
    const auto recover = [&](KeyRecord& record) -> StatusOr<std::string> {
      const std::string closed = ListShares(OpenShares(record));
      CloseDoubtfulShares(record, stale);
      RETURN_IF_ERROR(OpenReserveShare(record, request.share()));
      record.set_rolled_back(false);
      return fmt::format("opened share {}, closed {}", request.share(), closed);
    };
    KeyRecord rehearsal = key->Snapshot();
    RETURN_IF_ERROR(recover(rehearsal).status());
    RETURN_IF_ERROR(RenewIfLost(store, call));
    RETURN_IF_ERROR(key->Change(Act(call.caller, "recover"), IfLocked::kWriteWitness, recover));
    store.builder().Prepare(*key);
    return absl::OkStatus();
  });
}

Status OpenShare(Store& store, const Call& call, const v1::OpenShareRequest& request) {
  return store.Administer([&]() -> Status {
    ASSIGN_OR_RETURN(HeldKey * key, FindForShare(store, request));
    RETURN_IF_ERROR(key->Change(Act(call.caller, "open-share"), IfLocked::kRefuse,
                                [&](KeyRecord& record) -> StatusOr<std::string> {
                                  RETURN_IF_ERROR(OpenReserveShare(record, request.share()));
                                  return fmt::format("opened share {}", request.share());
                                }));
    store.builder().Prepare(*key);
    return absl::OkStatus();
  });
}

Status RenewIdentity(Store& store, const Call& call) {
  return store.Administer([&]() -> Status {
    if (store.store_file().CheckAuthentic().ok()) {
      return Error(Code::kFailedPrecondition,
                   "the store still has its identity; `leafsign status` shows it");
    }
    return RenewIfLost(store, call);
  });
}

}  // namespace leafsign
