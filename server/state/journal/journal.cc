#include "server/state/journal/journal.h"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include "server/custody/keyring.h"

namespace leafsign {
namespace {

constexpr int64_t kApplicationId = 0x4C454146;  // "LEAF"
constexpr size_t kBackupChunk = size_t{256} << 10;

constexpr const char* kSettings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA cell_size_check = ON;
  PRAGMA trusted_schema = OFF;
  PRAGMA secure_delete = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA synchronous = FULL;
)";

constexpr const char* kSchema = R"(
  CREATE TABLE settings (name BLOB PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE keys (id BLOB PRIMARY KEY, sealed BLOB NOT NULL);
  CREATE TABLE counts (key_id BLOB PRIMARY KEY, signatures INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE tree_parts (tag INTEGER, layer INTEGER, tree INTEGER, base INTEGER, number INTEGER,
                           sealed BLOB NOT NULL, PRIMARY KEY (tag, layer, tree, base, number));
  CREATE TABLE ledger (sequence INTEGER PRIMARY KEY, retry_key BLOB, sealed BLOB NOT NULL);
  CREATE INDEX retries ON ledger (retry_key) WHERE retry_key IS NOT NULL;
)";

}  // namespace

Status NoStoreIn(std::string_view directory) {
  return Error(Code::kFailedPrecondition,
               "there is no store in {}; check --data-dir, restore a backup, or make a new store "
               "with `leafsignd init`",
               Quoted(directory));
}

Status Journal::Open(const std::string& path, bool may_create) {
  const Lock lock(mutex_);
  ASSIGN_OR_RETURN(main_file_, File::Open(path, O_RDWR));
  ASSIGN_OR_RETURN(database_, Database::Open(path));
  RETURN_IF_ERROR(Prepare(may_create));
  // The log may hold a commit whose sync failed. Copying it makes durable whatever is read from
  // now.
  RETURN_IF_ERROR(CheckpointLocked());
  ASSIGN_OR_RETURN(log_file_, File::Open(path + "-wal", O_RDONLY));
  // SQLite ignores a failure to sync the directory in which it made the log.
  return SyncDirectory(ParentOf(path));
}

Status Journal::Prepare(bool may_create) {
  RETURN_IF_ERROR(database_->RunScript(kSettings));
  ASSIGN_OR_RETURN(const int64_t tables, database_->Number("SELECT count(*) FROM sqlite_schema"));
  ASSIGN_OR_RETURN(const int64_t application, database_->Number("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database_->Number("PRAGMA user_version"));
  if (tables == 0 && !may_create) {
    return NoStoreIn(ParentOf(main_file_.path()));
  }
  if (tables != 0 && application != kApplicationId) {
    return DamagedJournal("it is not a leafsign journal");
  }
  if (tables != 0 && (version < 1 || version > kFormatVersion)) {
    return version > kFormatVersion ? NewerFormat("the journal")
                                    : DamagedJournal("it has no version");
  }
  ASSIGN_OR_RETURN(const std::string verdict, database_->Fetch("PRAGMA quick_check(1)"));
  ASSIGN_OR_RETURN(const std::string mode, database_->Fetch("PRAGMA journal_mode = WAL"));
  if (verdict != "ok" || mode != "wal") {
    return DamagedJournal(verdict != "ok" ? verdict : "it takes no write-ahead log");
  }
  if (tables != 0) {
    return absl::OkStatus();
  }
  return database_->RunScript(
      fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT;",
                  kSchema, kApplicationId, kFormatVersion));
}

void Journal::Close() {
  const Lock lock(mutex_);
  database_.reset();
  main_file_ = {};
  log_file_ = {};
}

Status Journal::Read(const Access& query) {
  const Lock lock(mutex_);
  // After a failure, the connection may show a transaction that was never committed.
  RETURN_IF_ERROR(fuse_.Check());
  return query(*database_);
}

Status Journal::Write(const Access& change) {
  const Lock lock(mutex_);
  return fuse_.Guard([&]() REQUIRES(mutex_) -> Status {
    RETURN_IF_ERROR(database_->Run("BEGIN IMMEDIATE"));
    RETURN_IF_ERROR(change(*database_));
    RETURN_IF_ERROR(database_->Run("COMMIT"));
    RETURN_IF_ERROR(CheckInPlace(main_file_));
    return CheckInPlace(log_file_);
  });
}

Status Journal::CheckpointLocked() {
  ASSIGN_OR_RETURN(const int64_t blocked, database_->Number("PRAGMA wal_checkpoint(TRUNCATE)"));
  return blocked == 0 ? absl::OkStatus() : Error(Code::kUnavailable, "the journal is in use");
}

Status Journal::Checkpoint() {
  const Lock lock(mutex_);
  return fuse_.Guard(
      [&]() REQUIRES(mutex_) { return backing_up_ ? absl::OkStatus() : CheckpointLocked(); });
}

// In WAL mode only a checkpoint writes to the main file. So between checkpoints, it is a snapshot.
Status Journal::Backup(const ChunkSink& sink) {
  // One at a time, since each needs a checkpoint of its own to be current.
  {
    const Lock lock(mutex_);
    if (backing_up_) {
      return Error(Code::kResourceExhausted,
                   "another backup is running; try again when it is done");
    }
    RETURN_IF_ERROR(fuse_.Guard([&]() REQUIRES(mutex_) -> Status {
      RETURN_IF_ERROR(CheckpointLocked());
      return database_->RunScript("PRAGMA wal_autocheckpoint = 0");
    }));
    backing_up_ = true;
  }
  const absl::Cleanup resume = [&] {
    Read([&](Database& database) REQUIRES(mutex_) {
      backing_up_ = false;
      return database.RunScript("PRAGMA wal_autocheckpoint = 1000");
    }).IgnoreError();
  };
  std::string chunk(kBackupChunk, '\0');
  for (off_t offset = 0;;) {
    ssize_t count = 0;
    RETURN_IF_ERROR(Read([&](Database&) REQUIRES(mutex_) {
      count = pread(main_file_.descriptor(), chunk.data(), chunk.size(), offset);
      return count >= 0 ? absl::OkStatus() : SystemError("read", main_file_.path());
    }));
    if (count == 0) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(sink(std::string_view(chunk).substr(0, count)));
    offset += count;
  }
}

Status RaiseFormat(Database& database) {
  return database.RunScript(fmt::format("PRAGMA user_version = {}", kFormatVersion));
}

StatusOr<std::string> GetSetting(Database& database, std::string_view name) {
  return database.Fetch("SELECT value FROM settings WHERE name = ?", {name});
}

Status PutSetting(Database& database, std::string_view name, std::string_view value) {
  return database.Run("REPLACE INTO settings VALUES (?, ?)", {name, value});
}

Status RemoveSetting(Database& database, std::string_view name) {
  return database.Run("DELETE FROM settings WHERE name = ?", {name});
}

}  // namespace leafsign
