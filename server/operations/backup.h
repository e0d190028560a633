// Taking backups, proving that they can be restored, and pruning what has been exported.
#pragma once

#include "server/operations/store.h"

namespace leafsign {

// What a journal holds.
struct Inventory {
  std::set<std::string> key_ids;  // Of the versions that are not deleted.
  uint64_t entries = 0;
  v1::LedgerEntry newest;
};

// Reads every page, opens every key and checks every ledger entry. A damaged part of a tree passes,
// since it is built again when it is needed.
StatusOr<Inventory> ProveRestorable(Database& journal, const Keyring& keyring);

// Gives the sink a copy of the journal that is proved restorable, and whose ledger tells of it.
Status BackUp(Store& store, const Call& call, const std::string& id, const ChunkSink& sink);
Status ConfirmBackup(Store& store, const std::string& id);

v1::BackupStatus DescribeBackups(Store& store);

StatusOr<v1::PruneLedgerResponse> PruneLedger(Store& store, const Call& call,
                                              v1::PruneLedgerRequest request);

}  // namespace leafsign
