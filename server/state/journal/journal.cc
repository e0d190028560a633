#include "server/state/journal/journal.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

namespace leafsign {
namespace {

constexpr size_t kBackupChunk = size_t{256} << 10;

// Keeps other SQLite programs out. Unlike SQLite's own lock, it belongs to this descriptor, and so
// outlasts the closing of a backup's connection.
Status LockOutOthers(const File& file) {
  struct flock whole = {};
  whole.l_type = F_WRLCK;
  return fcntl(file.descriptor(), F_OFD_SETLK, &whole) == 0
             ? absl::OkStatus()
             : Error(Code::kUnavailable, "the journal {} is in use by another program",
                     Quoted(file.path()));
}

}  // namespace

Status NoStoreIn(std::string_view directory) {
  return Error(Code::kFailedPrecondition,
               "there is no store in {}; check --data-dir, restore a backup, or make a new store "
               "with `leafsignd init`",
               Quoted(directory));
}

Status Journal::Open(const std::string& path, Use use) {
  const Lock syncing(syncing_);
  const Lock lock(mutex_);
  const bool writes = use != Use::kRead;
  ASSIGN_OR_RETURN(main_file_, File::Open(path, writes ? O_RDWR : O_RDONLY));
  RETURN_IF_ERROR(writes ? LockOutOthers(main_file_) : absl::OkStatus());
  room_.Borrow();
  ASSIGN_OR_RETURN(database_,
                   Database::Open(path, writes ? Database::Mode::kWrite : Database::Mode::kRead));
  ASSIGN_OR_RETURN(const bool has_tables, HasTables(*database_));
  if (!has_tables && use != Use::kCreate) {
    return NoStoreIn(ParentOf(path));
  }
  RETURN_IF_ERROR(has_tables ? absl::OkStatus() : CreateTables(*database_));
  return writes ? PrepareToWrite() : absl::OkStatus();
}

Status Journal::PrepareToWrite() {
  ASSIGN_OR_RETURN(const std::string mode, database_->Fetch("PRAGMA journal_mode = WAL"));
  if (mode != "wal") {
    return DamagedJournal("it takes no write-ahead log");
  }
  // With a log, FULL adds to NORMAL only a sync after each commit, which Sync makes instead.
  RETURN_IF_ERROR(database_->RunScript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"));
  ASSIGN_OR_RETURN(shrinks_, database_->Number("PRAGMA auto_vacuum"));
  RETURN_IF_ERROR(HasTables(*database_).status());  // The first read makes the log.
  ASSIGN_OR_RETURN(log_file_, File::Open(LogOf(main_file_.path()), O_RDONLY));
  // The log may hold a commit whose sync failed. Copying it makes durable whatever is read from
  // now.
  RETURN_IF_ERROR(CheckpointLocked());
  // SQLite ignores a failure to sync the directory in which it made the log.
  return SyncDirectory(ParentOf(main_file_.path()));
}

void Journal::Close() {
  const Lock syncing(syncing_);
  const Lock lock(mutex_);
  database_.reset();
  main_file_ = {};
  log_file_ = {};
}

Status Journal::CheckInPlaceLocked() {
  RETURN_IF_ERROR(leafsign::CheckInPlace(main_file_));
  return leafsign::CheckInPlace(log_file_);
}

Status Journal::CheckInPlace() {
  return Read([&](Database&) REQUIRES(mutex_) { return CheckInPlaceLocked(); });
}

Status Journal::BlowIfDamage(const Status& status) {
  return IsDamage(status) ? fuse_.Blow(status) : status;
}

Status Journal::Read(const Access& query) {
  const Lock lock(mutex_);
  // After a failure, the connection may show a transaction that was never committed.
  RETURN_IF_ERROR(fuse_.Check());
  return BlowIfDamage(query(*database_));
}

Status Journal::Commit(const Access& change) {
  const Lock lock(mutex_);
  return fuse_.Guard([&]() REQUIRES(mutex_) -> Status {
    room_.Borrow();
    RETURN_IF_ERROR(database_->Run("BEGIN IMMEDIATE"));
    RETURN_IF_ERROR(change(*database_));
    RETURN_IF_ERROR(database_->Run("COMMIT"));
    ++commits_;
    checkpoint_due_ = !backing_up_ && database_->TakeLogPages() * kPageSize >= room_.stride() / 2;
    return NoteSizes();
  });
}

Status Journal::Sync() {
  const uint64_t needed = commits_;
  const Lock syncing(syncing_);
  return fuse_.Guard([&]() REQUIRES(syncing_) -> Status {
    if (synced_commits_ < needed) {
      synced_commits_ = commits_;
      RETURN_IF_ERROR(fdatasync(log_file_.descriptor()) == 0
                          ? absl::OkStatus()
                          : SystemError("sync", log_file_.path()));
    }
    const Lock lock(mutex_);
    return CheckInPlaceLocked();
  });
}

Status Journal::WriteUnsynced(const Access& change) {
  RETURN_IF_ERROR(Commit(change));
  return checkpoint_due_.exchange(false) ? Checkpoint(/*truncate=*/false) : absl::OkStatus();
}

Status Journal::Write(const Access& change) {
  RETURN_IF_ERROR(WriteUnsynced(change));
  return Sync();
}

Status Journal::NoteSizes() {
  ASSIGN_OR_RETURN(const struct stat log, log_file_.Stat());
  ASSIGN_OR_RETURN(const int64_t free_pages,
                   shrinks_ ? int64_t{0} : database_->Number("PRAGMA freelist_count"));
  room_.NoteJournal(log.st_size, free_pages * kPageSize);
  return absl::OkStatus();
}

Status Journal::DeleteInSteps(const char* sql, std::vector<Database::Value> values,
                              int64_t row_bytes) {
  // The log gets each page twice: once wiped, and once filled from the end of the file.
  const int64_t most = std::max<int64_t>(1, room_.stride() / 4 / row_bytes);
  values.emplace_back(most);
  for (int64_t deleted = most; deleted == most;) {
    RETURN_IF_ERROR(WriteUnsynced([&](Database& database) -> Status {
      RETURN_IF_ERROR(database.RunWith(sql, values));
      ASSIGN_OR_RETURN(deleted, database.Number("SELECT changes()"));
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

Status Journal::CheckpointLocked(bool truncate) {
  ASSIGN_OR_RETURN(const struct stat log, log_file_.Stat());
  room_.Borrow(log.st_size);
  ASSIGN_OR_RETURN(const int64_t blocked,
                   database_->Number(truncate ? "PRAGMA wal_checkpoint(TRUNCATE)"
                                              : "PRAGMA wal_checkpoint(RESTART)"));
  synced_commits_ = commits_;
  checkpoint_due_ = false;
  RETURN_IF_ERROR(NoteSizes());
  room_.Refill();
  return blocked == 0 ? absl::OkStatus() : Error(Code::kUnavailable, "the journal is in use");
}

// That takes a VACUUM, which writes all that is in use to a temporary file and then to the log. So
// it waits until there is space to gain, and room for it.
Status Journal::LearnToShrink() {
  ASSIGN_OR_RETURN(const int64_t pages, database_->Number("PRAGMA page_count"));
  ASSIGN_OR_RETURN(const int64_t unused, database_->Number("PRAGMA freelist_count"));
  const int64_t bytes = (pages - unused) * kPageSize;
  if (4 * unused < pages || bytes > room_.left() - unused * kPageSize + 3 * room_.stride()) {
    return absl::OkStatus();
  }
  room_.Borrow(bytes + room_.stride());
  const Status rewritten = database_->RunScript("PRAGMA auto_vacuum = FULL; VACUUM");
  shrinks_ = rewritten.ok();
  if (!shrinks_ && !IsDamage(rewritten)) {  // The journal is as it was.
    spdlog::warn("cannot shrink the journal, perhaps for want of room in /var/tmp: {}",
                 MessageOf(rewritten));
  }
  return IsDamage(rewritten) ? rewritten : CheckpointLocked();
}

Status Journal::Checkpoint(bool truncate) {
  const Lock syncing(syncing_);
  const Lock lock(mutex_);
  return fuse_.Guard([&]() REQUIRES(syncing_) REQUIRES(mutex_) {
    return backing_up_ ? absl::OkStatus() : CheckpointLocked(truncate);
  });
}

Status Journal::Shrink() {
  RETURN_IF_ERROR(Checkpoint());
  const Lock syncing(syncing_);
  const Lock lock(mutex_);
  return fuse_.Guard([&]() REQUIRES(syncing_) REQUIRES(mutex_) {
    return backing_up_ || shrinks_ ? absl::OkStatus() : LearnToShrink();
  });
}

// In WAL mode only a checkpoint writes to the main file. So between checkpoints, it is a snapshot.
Status Journal::Backup(const Access& check, const ChunkSink& sink) {
  Lock syncing(syncing_);
  Lock lock(mutex_);
  if (backing_up_) {  // Each needs a checkpoint of its own to be current.
    return Error(Code::kResourceExhausted, "another backup is running; try again when it is done");
  }
  RETURN_IF_ERROR(
      fuse_.Guard([&]() REQUIRES(syncing_) REQUIRES(mutex_) { return CheckpointLocked(); }));
  backing_up_ = true;
  const std::string path = main_file_.path();
  lock.unlock();
  syncing.unlock();
  const absl::Cleanup resume = [&] {
    Lock again(mutex_);
    backing_up_ = false;
    again.unlock();
    Checkpoint().IgnoreError();
  };
  // A connection of its own reads the file, where the usual one would answer from its cache.
  ASSIGN_OR_RETURN(const auto snapshot, Database::Open(path, Database::Mode::kReadMainFile));
  if (const Status checked = check(*snapshot); !checked.ok()) {
    RETURN_IF_ERROR(fuse_.Check());  // The file may be another store's by now.
    return BlowIfDamage(checked);
  }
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

}  // namespace leafsign
