// Rebuilds a damaged journal from the rows that can still be read. The witness brings back any key
// whose row is lost, trees are built again, and the ledger records what it lacks.
#pragma once

#include "server/state/storage.h"

namespace leafsign {

// For a store that is not open. `damage` is what was found.
Status RepairJournal(const StoreOptions& options, const Unlock& unlock, const Status& damage);

// Makes the incoming journal out of `source`, which may be missing. `note` is for its ledger,
// unless it is empty. It returns an Unlock that needs no master key.
StatusOr<Unlock> SalvageJournal(Storage& storage, const Unlock& unlock, const std::string& source,
                                const std::string& note);

}  // namespace leafsign
