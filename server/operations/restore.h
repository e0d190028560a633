// Makes a backup the journal of a store that no daemon serves.
#pragma once

#include "server/operations/backup.h"

namespace leafsign {

// Fails for a backup that RestoreJournal would refuse. It changes nothing, so a daemon may be
// serving the store.
StatusOr<Inventory> CheckBackup(const StoreOptions& options, const MasterKeyOptions& key,
                                const std::string& backup);

// With no backup, it makes a journal that the witness will fill. With `repair`, it takes what can
// be read of a damaged one. Returns where it has put the former journal, if any.
StatusOr<std::string> RestoreJournal(const StoreOptions& options, const MasterKeyOptions& key,
                                     const std::optional<std::string>& backup, bool repair = false);

}  // namespace leafsign
