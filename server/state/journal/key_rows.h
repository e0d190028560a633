// How keys' records are kept in the journal.
#pragma once

#include "server/custody/keyring.h"
#include "server/state/journal/database.h"

namespace leafsign {

Status PutKeyRecord(Database& database, const Keyring& keyring, const stored::KeyRecord& record);
// Of a row that begins with (id, sealed). The journal is damaged unless its seal holds.
StatusOr<stored::KeyRecord> UnsealKeyRow(const Keyring& keyring, const Database::Row& row);

}  // namespace leafsign
