// Start-up: reads every key from the journal and from the witness, and settles their disagreements.
#pragma once

#include "server/state/allocator/key_table.h"

namespace leafsign {

// In a cluster this reads only the journal, and KeyStore::Follow does the rest.
Status LoadKeys(Storage& storage, KeyTable& table);

}  // namespace leafsign
