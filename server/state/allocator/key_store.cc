#include "server/state/allocator/key_store.h"

#include <spdlog/spdlog.h>

#include "crypto/check.h"
#include "server/state/allocator/loading.h"
#include "server/state/allocator/receipts.h"

namespace leafsign {

Status KeyStore::Load(const Unlock& unlock) {
  RETURN_IF_ERROR(OpenFiles(unlock));
  // Both places are written once before any key is, so that a disk that still fails costs no leaf.
  RETURN_IF_ERROR(journal().Write(
      [&](Database& database) { return PutSetting(database, kCompleteSetting, RandomString(8)); }));
  RETURN_IF_ERROR(LoadKeys(*this, keys_));
  RETURN_IF_ERROR(Follow());
  RETURN_IF_ERROR(WitnessLedgerHead());
  if (const Status authentic = store_file().CheckAuthentic(); !authentic.ok()) {
    spdlog::warn("{}", MessageOf(authentic));
  }
  return store_file().record().rollback_pending()
             ? Administer([&] { return LockAfterRollback(*this, ""); })
             : absl::OkStatus();
}

Status KeyStore::Administer(const Work& act) {
  const uint64_t begun_before = follows_begun_;
  const Lock turn(turn_);
  // While etcd hangs, those who have waited here share one time-out.
  RETURN_IF_ERROR(follows_begun_ > begun_before ? last_follow_ : absl::OkStatus());
  return RetryOnConflict([&]() REQUIRES(turn_) -> Status {
    ++follows_begun_;
    last_follow_ = witness().Survey(std::bind_front(&KeyStore::LearnFromEtcd, this));
    RETURN_IF_ERROR(last_follow_);
    for (; !owed_.empty(); owed_.pop_front(), --suspensions()) {
      RETURN_IF_ERROR(owed_.front()());
    }
    return act();
  });
}

Status KeyStore::RunBeforeSigning(Work act) {
  RETURN_IF_ERROR(fuse().Check());
  ++suspensions();
  {
    const Lock turn(turn_);
    owed_.push_back(std::move(act));
  }
  return Administer(absl::OkStatus);
}

Status KeyStore::Follow() {
  return witness().shared() ? Administer(absl::OkStatus) : absl::OkStatus();
}

StatusOr<std::unique_ptr<HeldKey>> KeyStore::NewKey(const stored::KeyPair& pair,
                                                    rules::Record record) {
  ASSIGN_OR_RETURN(PublicKey public_key, CheckRecord(ToStored(pair, record)));
  record.own_slot = options().slot;
  const rules::WitnessKind kind =
      witness().shared() ? rules::WitnessKind::kEtcd : rules::WitnessKind::kNoAuthenticFile;
  return std::make_unique<HeldKey>(*this, std::move(public_key), pair,
                                   rules::Key{std::move(record), kind},
                                   WitnessEntry{WitnessNameOf(pair.id())});
}

StatusOr<HeldKey*> KeyStore::Admit(const stored::KeyPair& pair, rules::Record record,
                                   v1::LedgerEntry act) {
  ASSIGN_OR_RETURN(std::unique_ptr<HeldKey> key, NewKey(pair, std::move(record)));
  RETURN_IF_ERROR(keys_.CheckRoomFor(pair));
  RETURN_IF_ERROR(keys_.CheckLimit(1));
  RETURN_IF_ERROR(key->Apply(rules::Create(), std::move(act)));
  HeldKey& added = keys_.Add(std::move(key));
  keys_.GiveName(added);
  return &added;
}

Status KeyStore::Purge(const std::vector<HeldKey*>& deleted) {
  for (const HeldKey* key : deleted) {
    RETURN_IF_ERROR(DropTrees(*key));
  }
  // The log still has the wrapped seeds.
  return deleted.empty() ? absl::OkStatus() : journal().Checkpoint();
}

Status KeyStore::LearnFromEtcd(Witness::Readings readings) {
  std::vector<HeldKey*> deleted;
  for (HeldKey* key : keys_.All()) {
    const auto reading = readings.extract(WitnessNameOf(key->pair().id()));
    RETURN_IF_ERROR(key->CatchUp(reading ? &reading.mapped() : nullptr));
    if (key->deleted() && keys_.IsNamed(*key)) {
      deleted.push_back(key);
    }
  }
  for (const auto& [name, reading] : readings) {
    if (KeyRecord shared; reading.record) {
      LEAFSIGN_CHECK(shared.ParseFromString(*reading.record));
      ASSIGN_OR_RETURN(auto key, NewKey(shared.pair(), rules::BlankRecord(FromStored(shared), 0)));
      RETURN_IF_ERROR(key->CatchUp(&reading));
      PrepareTrees(keys_.Add(std::move(key)));
    }
  }
  keys_.AssignNames();
  return Purge(deleted);
}

Status KeyStore::WitnessLedgerHead() {
  const v1::LedgerPosition head = ledger().head();
  if (witnessed_sequence_ == head.sequence() || !store_file().CheckAuthentic().ok()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(store_file().Change(
      [&](stored::StoreRecord& record) { *record.mutable_ledger_head() = head; }));
  witnessed_sequence_ = head.sequence();
  return absl::OkStatus();
}

Status KeyStore::Settle() {
  for (HeldKey* key : keys_.AllNamed()) {
    if (key->Ask([](const rules::Key& now) { return now.reservation.size() > 0; })) {
      // A key that turns out to be locked or deleted has nothing to give back.
      const Status given = Administer([&] { return key->Apply(rules::GiveBack()); });
      RETURN_IF_ERROR(RefusalIn(given) ? absl::OkStatus() : given);
    }
  }
  RETURN_IF_ERROR(WitnessLedgerHead());
  return journal().Checkpoint();
}

}  // namespace leafsign
