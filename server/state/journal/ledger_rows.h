// How the ledger is kept in the journal.
#pragma once

#include "server/custody/keyring.h"
#include "server/state/journal/schema.h"

namespace leafsign {

int64_t RowIdOf(uint64_t sequence);

std::string SealEntry(const Keyring& keyring, const v1::LedgerEntry& entry);
// The journal is damaged unless this is the entry with that number.
StatusOr<v1::LedgerEntry> UnsealEntry(const Keyring& keyring, int64_t sequence,
                                      std::string_view sealed);
// For the `retry_key` column, which is NULL in an entry that cannot be retried.
inline Database::Value NullIfEmpty(std::string_view key) {
  return key.empty() ? Database::Value() : key;
}

// The last entry that was pruned. Rows up to it may linger, and do not count.
constexpr std::string_view kCheckpointSetting = "ledger checkpoint";
StatusOr<v1::LedgerPosition> GetCheckpoint(Database& database, const Keyring& keyring);
Status PutCheckpoint(Database& database, const Keyring& keyring, const v1::LedgerPosition& last);

}  // namespace leafsign
