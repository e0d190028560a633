// The one place where the rules' writes are made.
#pragma once

#include "server/state/key_record.h"
#include "server/state/rules/events.h"
#include "server/state/storage.h"

namespace leafsign {

// Checks the transition, and then makes its writes in their order, as a step. `act` goes into the
// ledger with the write to the journal, unless it has no action. After a failure, `entry` is of no
// further use.
Status Execute(Storage& storage, const stored::KeyPair& pair, const rules::Key& before,
               const rules::Transition& transition, WitnessEntry& entry, v1::LedgerEntry act);

// The key's file in the witness.
std::string WitnessNameOf(std::string_view key_id);

}  // namespace leafsign
