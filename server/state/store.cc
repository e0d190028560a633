#include "server/state/store.h"

#include <spdlog/spdlog.h>

#include "server/state/following.h"
#include "server/state/loading.h"
#include "server/state/recovery.h"

namespace leafsign {

StatusOr<std::shared_ptr<Store>> Store::Open(const StoreOptions& options, const Unlock& unlock) {
  std::shared_ptr<Store> store(new Store(options));
  RETURN_IF_ERROR(store->OpenFiles(unlock));
  RETURN_IF_ERROR(store->Load());
  return store;
}

Status Store::Load() {
  // Both places are written once before any key is, so that a disk that still fails costs no leaf.
  RETURN_IF_ERROR(journal().Write(
      [&](Database& database) { return PutSetting(database, kCompleteSetting, RandomString(8)); }));
  RETURN_IF_ERROR(LoadKeys(*this, keys_));
  RETURN_IF_ERROR(Follow());
  RETURN_IF_ERROR(WitnessLedgerHead());
  if (const Status authentic = store_file().CheckAuthentic(); !authentic.ok()) {
    spdlog::warn("{}", MessageOf(authentic));
  }
  if (store_file().record().rollback_pending()) {
    RETURN_IF_ERROR(Administer([&] { return LockAfterRollback(*this, ""); }));
  }
  std::set<int64_t> tree_tags;
  for (HeldKey* key : keys_.All()) {
    if (key->deleted()) {
      continue;
    }
    tree_tags.insert(key->pair().tree_tag());
    if (!keys_.IsNamed(*key)) {
      spdlog::warn("an older {} is hidden while a newer key has its name", key->Title());
    } else if (const Status state = key->CheckUnlocked(); !state.ok()) {
      spdlog::warn("{}", MessageOf(state));
    } else {
      builder_.Prepare(*key);
    }
  }
  return trees_.DropAllBut(tree_tags);
}

Status Store::Administer(const std::function<Status()>& act) {
  const uint64_t begun_before = follows_begun_;
  const std::lock_guard turn(turn_);
  // While etcd hangs, those who have waited here share one time-out.
  RETURN_IF_ERROR(follows_begun_ > begun_before ? last_follow_ : absl::OkStatus());
  return UntilUnopposed([&]() -> Status {
    if (cluster() != nullptr) {
      ++follows_begun_;
      RETURN_IF_ERROR(last_follow_ = FollowCluster(*this, *cluster()));
    }
    for (; !owed_.empty(); owed_.pop_front(), --suspensions()) {
      RETURN_IF_ERROR(owed_.front()());
    }
    return act();
  });
}

Status Store::Insist(std::function<Status()> act) {
  RETURN_IF_ERROR(fuse().Check());
  ++suspensions();
  {
    const std::lock_guard turn(turn_);
    owed_.push_back(std::move(act));
  }
  return Administer(absl::OkStatus);
}

Status Store::Follow() {
  return cluster() != nullptr ? Administer(absl::OkStatus) : absl::OkStatus();
}

StatusOr<HeldKey*> Store::Admit(const KeyRecord& record, v1::LedgerEntry act) {
  ASSIGN_OR_RETURN(PublicKey public_key, CheckRecord(record));
  RETURN_IF_ERROR(keys_.CheckRoomFor(record.pair()));
  RETURN_IF_ERROR(keys_.CheckLimit(1));
  auto key = std::make_unique<HeldKey>(*this, std::move(public_key),
                                       HeldKey::Found{record, {WitnessNameOf(record.pair().id())}});
  const std::string detail = act.detail();
  RETURN_IF_ERROR(key->Change(std::move(act), HeldKey::IfLocked::kWriteWitness,
                              [&](KeyRecord&) -> StatusOr<std::string> { return detail; }));
  HeldKey& added = keys_.Add(std::move(key));
  keys_.GiveName(added);
  return &added;
}

Status Store::WitnessLedgerHead() {
  const v1::LedgerPosition head = ledger().head();
  if (witnessed_sequence_ == head.sequence() || !store_file().CheckAuthentic().ok()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(store_file().Change(
      [&](stored::StoreRecord& record) { *record.mutable_ledger_head() = head; }));
  witnessed_sequence_ = head.sequence();
  return absl::OkStatus();
}

Status Store::Settle() {
  for (HeldKey* key : keys_.AllNamed()) {
    if (key->HasBatch()) {
      RETURN_IF_ERROR(Administer([&] { return key->GiveBackBatch(); }));
    }
  }
  RETURN_IF_ERROR(WitnessLedgerHead());
  return journal().Checkpoint();
}

}  // namespace leafsign
