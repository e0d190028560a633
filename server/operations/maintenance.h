// What is done to a store while no daemon serves it.
#pragma once

#include "server/state/storage.h"

namespace leafsign {

// Makes a new store, or finishes making one. False if it was complete already.
StatusOr<bool> InitialiseStore(const StoreOptions& options, const MasterKeyOptions& key);

Status ChangeMasterKey(const StoreOptions& options, const MasterKeyOptions& key,
                       const MasterKeyOptions& new_key);

// Makes an etcd that has lost everything this journal's again. The replicas then put the keys back.
Status SeedEtcd(const StoreOptions& options, const MasterKeyOptions& key);

}  // namespace leafsign
