#include "server/state/journal/key_rows.h"

namespace leafsign {
namespace {

std::string KeyRowLabel(std::string_view key_id) { return fmt::format("key {}", key_id); }

}  // namespace

Status PutKeyRecord(Database& database, const Keyring& keyring, const stored::KeyRecord& record) {
  const std::string& id = record.pair().id();
  return database.Run("INSERT INTO keys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sealed = ?2",
                      {id, keyring.Seal(KeyRowLabel(id), record.SerializeAsString())});
}

StatusOr<stored::KeyRecord> UnsealKeyRow(const Keyring& keyring, const Database::Row& row) {
  auto record = keyring.UnsealAs<stored::KeyRecord>(KeyRowLabel(row.Blob(0)), row.Blob(1));
  return absl::IsDataLoss(record.status()) ? DamagedJournal("a key's row cannot be read") : record;
}

}  // namespace leafsign
