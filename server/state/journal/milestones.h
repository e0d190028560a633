// The newest ledger entry of each kind that bears on backups. They are kept apart from the ledger,
// so that they are quick to find and outlast pruning.
#pragma once

#include "common/mutex.h"
#include "leafsign/v1/store_service.pb.h"
#include "server/custody/keyring.h"
#include "server/state/journal/schema.h"

namespace leafsign {

// Safe to call from several threads.
class Milestones {
 public:
  explicit Milestones(const Keyring& keyring) : keyring_(keyring) {}

  Status Load(Database& database);
  // In the entry's own transaction. Most entries are no milestone.
  Status Note(Database& database, const v1::LedgerEntry& entry);
  // A backup that holds the ledger up to this entry is safely stored.
  Status NoteBackup(Database& database, const v1::LedgerEntry& entry) {
    return Keep(database, entry);
  }
  // The same for a backup that has only been sent. It is in memory alone.
  v1::LedgerEntry unconfirmed_backup() const;
  void set_unconfirmed_backup(v1::LedgerEntry entry);

  v1::BackupStatus Describe(bool has_keys) const;
  int64_t LastGapSeconds() const;  // Of Unix time, or 0.

 private:
  Status Keep(Database& database, const v1::LedgerEntry& entry);

  const Keyring& keyring_;
  mutable Mutex mutex_;
  stored::Milestones kept_ ABSL_GUARDED_BY(mutex_);
  v1::LedgerEntry unconfirmed_backup_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
