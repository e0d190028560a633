// The SQLite file in the data directory: keys, marks, trees and the ledger.
#pragma once

#include "common/mutex.h"
#include "server/state/directory.h"
#include "server/state/fuse.h"
#include "server/state/journal/database.h"

namespace leafsign {

// Safe to call from several threads.
class Journal {
 public:
  static constexpr const char* kFileName = "journal.db";
  using Access = std::function<Status(Database&)>;

  explicit Journal(Fuse& fuse) : fuse_(fuse) {}

  // Opens and checks a file that exists. An empty one is given the tables if `may_create`.
  Status Open(const std::string& path, bool may_create);
  void Close();

  Status Read(const Access& query);
  // One transaction, durable on return.
  Status Write(const Access& change);
  // Empties the write-ahead log into the main file, unless a backup is reading that.
  Status Checkpoint();
  // Gives `sink` a consistent copy of the main file. Writing goes on meanwhile.
  Status Backup(const ChunkSink& sink);

 private:
  Status Prepare(bool may_create) REQUIRES(mutex_);
  Status CheckpointLocked() REQUIRES(mutex_);

  Fuse& fuse_;
  Mutex mutex_;
  // These close after the connection: closing any descriptor of a file drops SQLite's lock on it.
  File main_file_ ABSL_GUARDED_BY(mutex_);
  File log_file_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Database> database_ ABSL_GUARDED_BY(mutex_);
  bool backing_up_ ABSL_GUARDED_BY(mutex_) = false;
};

// From then on, an older release refuses the journal.
Status RaiseFormat(Database& database);

// The named values in the `settings` table. Reading one that is not there is kNotFound.
StatusOr<std::string> GetSetting(Database& database, std::string_view name);
Status PutSetting(Database& database, std::string_view name, std::string_view value);
Status RemoveSetting(Database& database, std::string_view name);

Status NoStoreIn(std::string_view directory);

}  // namespace leafsign
