// Rebuilds a damaged journal from the rows that can still be read. The witness brings back any key
// whose row is lost, trees are built again, and the ledger records what it lacks.
#pragma once

#include "server/state/storage.h"

namespace leafsign {

// For a store that is not open. `damage` is what was found. A daemon that had it open also knows
// its wrapped store key.
Status RepairJournal(const StoreOptions& options, const Unlock& unlock, const Status& damage,
                     const std::string& known_store_key = "");

// Repairs the journal if `open` finds it damaged, and tries once more. A failure must leave the
// store closed.
Status OpenRepairing(const StoreOptions& options, const Unlock& unlock,
                     const std::function<Status()>& open);

struct Salvaged {
  std::shared_ptr<const Keyring> keyring;
  bool has_every_key;
};
// Makes the incoming journal out of `source`, which may be missing. `note` is for its ledger,
// unless it is empty.
StatusOr<Salvaged> SalvageJournal(Storage& storage, const Unlock& unlock, const std::string& source,
                                  std::string note, const std::string& known_store_key = "");

}  // namespace leafsign
