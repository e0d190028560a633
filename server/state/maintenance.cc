#include "server/state/maintenance.h"

#include <absl/cleanup/cleanup.h>

namespace leafsign {
namespace {

constexpr const char* kOperator = "leafsignd";

// Refuses if the witness shows that there has been a store: a lost one is never replaced in
// silence.
Status CreateJournal(Storage& storage, const MasterKey& master, const Directory& witness) {
  const Directory& data = storage.data_directory();
  ASSIGN_OR_RETURN(const std::vector<std::string> witness_files, witness.List());
  const Status unused = CheckNoOtherStore(witness_files, "");
  if (absl::IsNotFound(data.file().OpenChild(Journal::kFileName, O_RDONLY).status())) {
    RETURN_IF_ERROR(unused);
    RETURN_IF_ERROR(data.file().OpenChild(Journal::kFileName, O_RDONLY | O_CREAT).status());
  }
  RETURN_IF_ERROR(storage.journal().Open(data.PathOf(Journal::kFileName), unused.ok()));
  const Status store_key = storage.Setting(kStoreKeySetting).status();
  if (!absl::IsNotFound(store_key) || storage.Setting(kCompleteSetting).ok()) {
    return absl::OkStatus();  // Unlocking it will tell whether it is sound.
  }
  RETURN_IF_ERROR(unused);
  RETURN_IF_ERROR(master.CreateIfAbsent());
  ASSIGN_OR_RETURN(const auto wrapped, master.Wrap(Keyring(Secret::Random(Keyring::kKeySize))));
  return storage.journal().Write([&](Database& database) {
    return PutSetting(database, kStoreKeySetting, wrapped.SerializeAsString());
  });
}

Status RecordSetting(Storage& storage, std::string_view action, std::string_view name,
                     std::string_view value) {
  RETURN_IF_ERROR(storage.ledger().Record({Act(kOperator, action), "", [&](Database& database) {
                                             return PutSetting(database, name, value);
                                           }}));
  return storage.journal().Checkpoint();
}

Status CopyFile(const std::string& source, const Directory& directory, const std::string& name) {
  ASSIGN_OR_RETURN(const File input, File::Open(source, O_RDONLY));
  ASSIGN_OR_RETURN(const File copy, directory.file().OpenChild(name, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(input.ReadChunks([&](std::string_view chunk) { return copy.Write(chunk); }));
  return copy.Sync();
}

}  // namespace

StatusOr<bool> InitialiseStore(const StoreOptions& options, const MasterKey& master) {
  Storage storage(options);
  RETURN_IF_ERROR(MakeDirectories(options.data_directory));
  RETURN_IF_ERROR(storage.ClaimDataDirectory());
  ASSIGN_OR_RETURN(Directory witness, storage.ClaimWitnessDirectory());
  RETURN_IF_ERROR(CreateJournal(storage, master, witness));
  RETURN_IF_ERROR(storage.UnlockJournal(UnlockWith(master)));
  ASSIGN_OR_RETURN(const bool has_store_file, storage.AttachWitness(std::move(witness)));
  const Status complete = storage.Setting(kCompleteSetting).status();
  if (!absl::IsNotFound(complete)) {
    return complete.ok() ? StatusOr<bool>(false) : complete;
  }
  if (!has_store_file) {
    RETURN_IF_ERROR(storage.store_file().Renew());
  }
  RETURN_IF_ERROR(RecordSetting(storage, "init", kCompleteSetting, ""));
  return true;
}

Status ChangeMasterKey(const StoreOptions& options, const MasterKey& master,
                       const MasterKey& new_master) {
  Storage storage(options);
  RETURN_IF_ERROR(storage.OpenFiles(UnlockWith(master)));
  RETURN_IF_ERROR(new_master.CreateIfAbsent());
  ASSIGN_OR_RETURN(const auto wrapped, new_master.Wrap(storage.keyring()));
  return RecordSetting(storage, "change-master-key", kStoreKeySetting, wrapped.SerializeAsString());
}

StatusOr<std::string> RestoreJournal(const StoreOptions& options, const MasterKey& master,
                                     const std::string& backup) {
  const std::string journal = Journal::kFileName;
  const std::string incoming = "incoming.db";
  Storage storage(options);
  RETURN_IF_ERROR(MakeDirectories(options.data_directory));
  RETURN_IF_ERROR(storage.ClaimDataDirectory());
  const Directory& data = storage.data_directory();
  const absl::Cleanup tidy = [&] {
    data.Remove(incoming).IgnoreError();
    data.Remove(incoming + "-wal").IgnoreError();
  };
  RETURN_IF_ERROR(data.Remove(incoming + "-wal"));
  RETURN_IF_ERROR(CopyFile(backup, data, incoming));
  // A copy of a journal, unlike a backup, may have its latest commits beside it.
  RETURN_IF_ERROR(UnlessMissing(CopyFile(backup + "-wal", data, incoming + "-wal")));
  if (const Status sound = storage.OpenJournal(UnlockWith(master), incoming); !sound.ok()) {
    return Error(sound.code(),
                 "{} is not a backup that can be restored, and nothing was changed: {}",
                 Quoted(backup), MessageOf(sound));
  }
  storage.journal().Close();
  ASSIGN_OR_RETURN(const Directory witness, storage.ClaimWitnessDirectory());
  ASSIGN_OR_RETURN(const std::vector<std::string> witness_files, witness.List());
  RETURN_IF_ERROR(CheckNoOtherStore(witness_files, storage.keyring().id()));

  // The former journal may hold ledger entries that the backup lacks. Its log must go with it, or
  // SQLite would apply that to the backup.
  const std::string aside = fmt::format(
      "replaced-{}.db", absl::FormatTime("%Y%m%dT%H%M%E6SZ", options.clock(), absl::UTCTimeZone()));
  const Status moved = data.Link(journal, aside);
  RETURN_IF_ERROR(UnlessMissing(moved));
  RETURN_IF_ERROR(UnlessMissing(data.Link(journal + "-wal", aside + "-wal")));
  for (const std::string& name : {journal, journal + "-wal"}) {
    RETURN_IF_ERROR(data.file().Sync());
    RETURN_IF_ERROR(data.Remove(name));
  }
  RETURN_IF_ERROR(data.file().Sync());
  RETURN_IF_ERROR(data.Rename(incoming, journal));
  RETURN_IF_ERROR(data.file().Sync());
  return moved.ok() ? data.PathOf(aside) : "";
}

}  // namespace leafsign
