#include "server/state/journal/ledger_rows.h"

namespace leafsign {
namespace {

constexpr std::string_view kEntryLabel = "ledger entry";

}  // namespace

int64_t RowIdOf(uint64_t sequence) {
  return static_cast<int64_t>(std::min<uint64_t>(sequence, INT64_MAX));
}

std::string SealEntry(const Keyring& keyring, const v1::LedgerEntry& entry) {
  return keyring.Seal(kEntryLabel, entry.SerializeAsString());
}

StatusOr<v1::LedgerEntry> UnsealEntry(const Keyring& keyring, int64_t sequence,
                                      std::string_view sealed) {
  auto entry = keyring.UnsealAs<v1::LedgerEntry>(kEntryLabel, sealed);
  if (entry.ok() ? RowIdOf(entry->sequence()) != sequence : absl::IsDataLoss(entry.status())) {
    return DamagedJournal(fmt::format("ledger entry {} cannot be read", sequence));
  }
  return entry;
}

StatusOr<v1::LedgerPosition> GetCheckpoint(Database& database, const Keyring& keyring) {
  const StatusOr<std::string> sealed = GetSetting(database, kCheckpointSetting);
  if (absl::IsNotFound(sealed.status())) {
    return v1::LedgerPosition();
  }
  RETURN_IF_ERROR(sealed.status());
  auto checkpoint = keyring.UnsealAs<v1::LedgerPosition>(kCheckpointSetting, *sealed);
  return absl::IsDataLoss(checkpoint.status())
             ? DamagedJournal("the ledger's checkpoint cannot be read")
             : checkpoint;
}

Status PutCheckpoint(Database& database, const Keyring& keyring, const v1::LedgerPosition& last) {
  return PutSetting(database, kCheckpointSetting,
                    keyring.Seal(kCheckpointSetting, last.SerializeAsString()));
}

}  // namespace leafsign
