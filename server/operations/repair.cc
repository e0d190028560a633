#include "server/operations/repair.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <filesystem>

#include "server/state/anchor/etcd_anchoring.h"
#include "server/state/journal/ledger_rows.h"
#include "server/state/journal/replacement.h"
#include "server/state/journal/salvage.h"
#include "server/state/witness/file_witness.h"

namespace leafsign {
namespace {

StatusOr<std::string> WitnessedStoreKey(Storage& storage) {
  if (SharedTable* table = storage.options().shared_table.get()) {
    ASSIGN_OR_RETURN(const std::optional<stored::Cluster> cluster, ReadCluster(*table));
    return cluster ? StatusOr<std::string>(cluster->store_key().SerializeAsString())
                   : Error(Code::kNotFound, "etcd holds no cluster");
  }
  ASSIGN_OR_RETURN(const Directory witness, storage.ClaimWitnessDirectory());
  return ReadStoreKey(witness);
}

// Says whether all were read, the store key among them.
StatusOr<bool> SalvageSettings(Storage& storage, Salvage& salvage, Database& target,
                               std::string store_key) {
  ASSIGN_OR_RETURN(const bool read, salvage.CopySettings());
  const StatusOr<std::string> copied = GetSetting(target, kStoreKeySetting);
  const bool whole = read && copied.ok() && stored::WrappedStoreKey().ParseFromString(*copied);
  if (store_key.empty() && whole) {
    return true;
  }
  if (store_key.empty()) {
    ASSIGN_OR_RETURN(store_key, WitnessedStoreKey(storage));
  }
  RETURN_IF_ERROR(PutSetting(target, kStoreKeySetting, store_key));
  RETURN_IF_ERROR(PutSetting(target, kCompleteSetting, ""));
  if (storage.options().shared_table) {
    RETURN_IF_ERROR(PutSetting(target, kSlotSetting, std::to_string(storage.options().slot)));
  }
  return whole;
}

// Otherwise keys might be gone with nothing to show it.
Status CheckWitnessHasKeys(Storage& storage, const Keyring& keyring) {
  if (storage.options().shared_table) {
    return EtcdWitness(storage.options(), keyring).CheckCluster();
  }
  ASSIGN_OR_RETURN(Directory directory, storage.ClaimWitnessDirectory());
  FileWitness witness(std::move(directory), keyring, storage.fuse(), storage.witness_room());
  StoreFile file(witness, keyring);
  RETURN_IF_ERROR(file.Load().status());
  return file.CheckAuthentic().ok()
             ? absl::OkStatus()
             : Error(Code::kDataLoss,
                     "its keys cannot all be read, and the witness is lost or a copy");
}

// A replica's journal that has all its marks may go on vouching for them in its new file.
Status CarryStamp(Storage& storage, Database& target) {
  const StatusOr<std::string> stamp = GetSetting(target, kStampSetting);
  if (!stamp.ok() || *stamp != storage.JournalStamp().value_or("")) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string new_stamp, storage.JournalStamp(kIncoming));
  return PutSetting(target, kStampSetting, new_stamp);
}

}  // namespace

StatusOr<Salvaged> SalvageJournal(Storage& storage, const Unlock& unlock, const std::string& source,
                                  std::string note, const std::string& known_store_key) {
  const Directory& data = storage.data_directory();
  RETURN_IF_ERROR(RemoveIncoming(data));
  storage.room().Borrow();
  std::error_code missing;
  const uintmax_t size = std::filesystem::file_size(source, missing);
  const bool fits =
      missing || std::cmp_less(size, std::max(storage.room().left(), storage.room().stride() / 2));
  ASSIGN_OR_RETURN(const File file, data.file().OpenChild(kIncoming, O_RDONLY | O_CREAT));
  ASSIGN_OR_RETURN(const auto target, Database::Open(file.path(), Database::Mode::kWrite));
  RETURN_IF_ERROR(CreateTables(*target));
  // Until it is whole and synced, nothing depends on it.
  RETURN_IF_ERROR(target->RunScript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"));

  ASSIGN_OR_RETURN(Salvage salvage, Salvage::Open(source, *target));
  ASSIGN_OR_RETURN(const bool has_settings,
                   SalvageSettings(storage, salvage, *target, known_store_key));
  ASSIGN_OR_RETURN(const std::string wrapping, GetSetting(*target, kStoreKeySetting));
  stored::WrappedStoreKey wrapped;
  wrapped.ParseFromString(wrapping);
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, unlock(wrapped));
  ASSIGN_OR_RETURN(const bool has_keys, salvage.CopyKeys(*keyring));
  RETURN_IF_ERROR(has_settings && has_keys ? CarryStamp(storage, *target) : absl::OkStatus());
  RETURN_IF_ERROR(salvage.CopyTrees(/*with_leaves=*/fits));
  RETURN_IF_ERROR(fits ? salvage.CopyLedger(*keyring) : absl::OkStatus());
  if (IsDamage(GetCheckpoint(*target, *keyring).status())) {
    RETURN_IF_ERROR(RemoveSetting(*target, kCheckpointSetting));
  }
  if (!note.empty()) {
    note += fits ? "" : ", and has the earlier entries, since there was no room to copy them";
    note += has_keys ? "" : "; keys' rows were lost, so check that the witness had every key";
    RETURN_IF_ERROR(PutSetting(*target, kRepairedSetting, note));
  }
  RETURN_IF_ERROR(target->RunScript("COMMIT"));
  RETURN_IF_ERROR(file.Sync());
  return Salvaged{keyring, has_settings && has_keys};
}

Status RepairJournal(const StoreOptions& options, const Unlock& unlock, const Status& damage,
                     const std::string& known_store_key) {
  spdlog::error("{}; repairing it", MessageOf(damage));
  Storage storage(options);
  RETURN_IF_ERROR(storage.ClaimDataDirectory());
  const Directory& data = storage.data_directory();
  const absl::Cleanup tidy = [&] { RemoveIncoming(data).IgnoreError(); };
  const std::string aside = NameToSetAside(options.clock());
  const std::string note = "the journal was damaged, and has been rebuilt; the former is " + aside;
  const StatusOr<Salvaged> salvaged =
      SalvageJournal(storage, unlock, data.PathOf(Journal::kFileName), note, known_store_key);
  if (const Status safe = !salvaged.ok() || salvaged->has_every_key
                              ? salvaged.status()
                              : CheckWitnessHasKeys(storage, *salvaged->keyring);
      !safe.ok()) {
    return Error(Code::kDataLoss,
                 "the journal is damaged, and cannot be repaired: {}; restore a backup with "
                 "`leafsignd restore`",
                 MessageOf(safe));
  }
  RETURN_IF_ERROR(ReplaceJournal(data, aside));
  spdlog::warn("{}", note);
  return absl::OkStatus();
}

Status OpenRepairing(const StoreOptions& options, const Unlock& unlock,
                     const std::function<Status()>& open) {
  Status opened = open();
  if (!IsDamage(opened)) {
    return opened;
  }
  RETURN_IF_ERROR(RepairJournal(options, unlock, opened));
  return open();
}

}  // namespace leafsign
