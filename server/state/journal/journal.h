// The SQLite file in the data directory: keys, marks, trees and the ledger.
#pragma once

#include "server/state/fuse.h"
#include "server/state/journal/schema.h"
#include "server/state/room.h"

namespace leafsign {

// Safe to call from several threads. Damage is found where it is read, and blows the fuse.
class Journal {
 public:
  static constexpr const char* kFileName = "journal.db";
  using Access = std::function<Status(Database&)>;

  Journal(Fuse& fuse, Room& room) : fuse_(fuse), room_(room) {}

  // Opens a file that exists. kCreate gives an empty one its tables.
  enum class Use : uint8_t { kRead, kWrite, kCreate };
  Status Open(const std::string& path, Use use);
  void Close();

  // Fails if the files have been swapped for others.
  Status CheckInPlace();

  // It never waits for a commit's sync, and so may see a write that has not yet returned.
  Status Read(const Access& query);
  // One transaction, durable on return. Writers that come during a sync share the next.
  Status Write(const Access& change);
  // For what can be made again if it is lost. It becomes durable with the next Write.
  Status WriteUnsynced(const Access& change);
  // Runs a DELETE until no row is left, in transactions that fit the room in hand and hold signing
  // up only briefly. Its last parameter is the most rows to take, each of about `row_bytes`.
  // They are not synced.
  Status DeleteInSteps(const char* sql, std::vector<Database::Value> values, int64_t row_bytes);
  // Empties the write-ahead log into the main file, unless a backup is reading that. A log that is
  // not truncated keeps its old bytes, but is quicker to sync.
  Status Checkpoint(bool truncate = true);
  // The same, and gives the space of deleted rows back to the volume.
  Status Shrink();
  // Gives `sink` a consistent copy of the main file, if that passes `check`. Writing goes on
  // meanwhile.
  Status Backup(const Access& check, const ChunkSink& sink);

 private:
  Status PrepareToWrite() REQUIRES(syncing_) REQUIRES(mutex_);
  Status CheckInPlaceLocked() REQUIRES(mutex_);
  Status Commit(const Access& change);
  Status Sync();
  Status CheckpointLocked(bool truncate = true) REQUIRES(syncing_) REQUIRES(mutex_);
  Status NoteSizes() REQUIRES(mutex_);
  Status LearnToShrink() REQUIRES(syncing_) REQUIRES(mutex_);
  Status BlowIfDamage(const Status& status);

  Fuse& fuse_;
  Room& room_;
  std::atomic<uint64_t> commits_ = 0;
  std::atomic<bool> checkpoint_due_ = false;

  // Syncs take turns, so that one that fails has blown the fuse before another can succeed.
  Mutex syncing_;
  uint64_t synced_commits_ ABSL_GUARDED_BY(syncing_) = 0;

  Mutex mutex_;
  File main_file_ ABSL_GUARDED_BY(mutex_);
  File log_file_;  // Either mutex is enough to use it, and both are held to change it.
  std::unique_ptr<Database> database_ ABSL_GUARDED_BY(mutex_);
  bool shrinks_ ABSL_GUARDED_BY(mutex_) = true;  // One that was made in format 1 does not.
  bool backing_up_ ABSL_GUARDED_BY(mutex_) = false;
};

Status NoStoreIn(std::string_view directory);

}  // namespace leafsign
