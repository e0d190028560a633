#include "server/operations/restore.h"

#include <absl/cleanup/cleanup.h>

#include <filesystem>

#include "server/operations/repair.h"
#include "server/state/anchor/etcd_anchoring.h"
#include "server/state/journal/replacement.h"

namespace leafsign {
namespace {

Status CopyFile(const std::string& source, const Directory& directory, const std::string& name) {
  ASSIGN_OR_RETURN(const File input, File::Open(source, O_RDONLY));
  ASSIGN_OR_RETURN(const File copy, directory.file().OpenChild(name, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(input.ReadChunks([&](std::string_view chunk) { return copy.Write(chunk); }));
  return copy.Sync();
}

Status CheckWitnessIsItsOwn(Storage& storage) {
  const StoreOptions& options = storage.options();
  const StatusOr<std::vector<std::string>> names = ListDirectory(options.witness_directory);
  return options.shared_table || !names.ok() ? absl::OkStatus()
                                             : CheckNoOtherStore(*names, storage.keyring().id());
}

// Opens the file at `path`, which is `backup` or a copy of it.
StatusOr<Inventory> OpenBackup(Storage& storage, const Unlock& unlock, const std::string& backup,
                               const std::string& path, Journal::Use use) {
  StatusOr<Inventory> inventory;
  Status sound = storage.OpenJournal(unlock, path, use);
  if (sound.ok()) {
    sound = storage.journal().Read([&](Database& database) {
      return (inventory = ProveRestorable(database, storage.keyring())).status();
    });
  }
  if (!sound.ok()) {
    return Error(sound.code(),
                 "{} is not a backup that can be restored, and nothing was changed: {}{}",
                 Quoted(backup), MessageOf(sound),
                 IsDamage(sound) ? "; use another, or --repair to take what can be read" : "");
  }
  RETURN_IF_ERROR(CheckWitnessIsItsOwn(storage));
  return inventory;
}

Status TakeBackup(Storage& storage, MasterKey& master, const std::string& backup) {
  const Directory& data = storage.data_directory();
  RETURN_IF_ERROR(CopyFile(backup, data, kIncoming));
  // A copy of a journal, unlike a backup, may have its latest commits beside it.
  RETURN_IF_ERROR(UnlessMissing(CopyFile(LogOf(backup), data, LogOf(kIncoming))));
  return OpenBackup(storage, UnlockWith(master), backup, data.PathOf(kIncoming),
                    Journal::Use::kWrite)
      .status();
}

// With no backup, that is nothing but the store key. The daemon then finds the keys in the witness.
Status TakeWhatIsLeft(Storage& storage, MasterKey& master,
                      const std::optional<std::string>& backup) {
  if (!backup && storage.options().shared_table) {
    return Error(Code::kInvalidArgument, "a replica gets its keys from etcd; run `leafsignd init`");
  }
  RETURN_IF_ERROR(backup ? File::Open(*backup, O_RDONLY).status() : absl::OkStatus());
  ASSIGN_OR_RETURN(
      const Salvaged salvaged,
      SalvageJournal(storage, UnlockWith(master), backup.value_or(""),
                     backup ? "the journal was rebuilt; its source is " + Quoted(*backup) : ""));
  const auto unlock = [&](const stored::WrappedStoreKey&) { return salvaged.keyring; };
  RETURN_IF_ERROR(storage.OpenJournal(unlock, storage.data_directory().PathOf(kIncoming),
                                      Journal::Use::kWrite));
  return CheckWitnessIsItsOwn(storage);
}

}  // namespace

StatusOr<Inventory> CheckBackup(const StoreOptions& options, const MasterKeyOptions& key,
                                const std::string& backup) {
  ASSIGN_OR_RETURN(const File file, File::Open(backup, O_RDONLY | O_NONBLOCK));
  ASSIGN_OR_RETURN(const struct stat facts, file.Stat());
  if (!S_ISREG(facts.st_mode)) {
    return Error(Code::kInvalidArgument, "{} must be a regular file, since it is read in place",
                 Quoted(backup));
  }
  MasterKey master(key);
  Storage storage(options);
  return OpenBackup(storage, UnlockWith(master), backup, backup, Journal::Use::kRead);
}

StatusOr<std::string> RestoreJournal(const StoreOptions& options, const MasterKeyOptions& key,
                                     const std::optional<std::string>& backup, bool repair) {
  MasterKey master(key);
  Storage storage(options);
  RETURN_IF_ERROR(MakeDirectories(options.data_directory));
  RETURN_IF_ERROR(storage.ClaimDataDirectory());
  const Directory& data = storage.data_directory();
  const absl::Cleanup tidy = [&] { RemoveIncoming(data).IgnoreError(); };
  RETURN_IF_ERROR(RemoveIncoming(data));
  RETURN_IF_ERROR(backup && !repair ? TakeBackup(storage, master, *backup)
                                    : TakeWhatIsLeft(storage, master, backup));
  // No daemon may be using the witness either.
  RETURN_IF_ERROR(options.shared_table ? absl::OkStatus()
                                       : storage.ClaimWitnessDirectory().status());
  RETURN_IF_ERROR(storage.journal().Write([&](Database& database) -> Status {
    RETURN_IF_ERROR(RemoveSetting(database, kStampSetting));  // It vouches for no marks.
    return PutSetting(database, kRestoredSetting, backup ? "from a backup" : "from the witness");
  }));
  RETURN_IF_ERROR(storage.journal().Checkpoint());
  storage.journal().Close();
  const std::string aside = NameToSetAside(options.clock());
  RETURN_IF_ERROR(ReplaceJournal(data, aside));
  return std::filesystem::exists(data.PathOf(aside)) ? data.PathOf(aside) : "";
}

}  // namespace leafsign
