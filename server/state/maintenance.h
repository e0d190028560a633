// What is done to a store while no daemon serves it.
#pragma once

#include "server/state/storage.h"

namespace leafsign {

// Makes a new store, or finishes making one. False if it was complete already.
StatusOr<bool> InitialiseStore(const StoreOptions& options, const MasterKey& master);

Status ChangeMasterKey(const StoreOptions& options, const MasterKey& master,
                       const MasterKey& new_master);

// Makes an etcd that has lost everything this journal's again. The replicas then put the keys back.
Status SeedEtcd(const StoreOptions& options, const MasterKey& master);

// Checks a backup and makes it the journal. Returns where it has put the former journal, if any.
StatusOr<std::string> RestoreJournal(const StoreOptions& options, const MasterKey& master,
                                     const std::string& backup);

}  // namespace leafsign
