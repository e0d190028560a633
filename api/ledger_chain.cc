#include "api/ledger_chain.h"

#include <fmt/core.h>

#include "crypto/hasher.h"

namespace leafsign {

std::string HashOf(const v1::LedgerEntry& entry) {
  const auto number = [](uint64_t value) { return AsString(ToBigEndian(value, 8)); };
  Bytes encoding;
  for (const std::string& field : std::initializer_list<std::string>{
           "leafsign ledger 1", number(entry.sequence()), number(entry.time().seconds()),
           number(entry.time().nanos()), entry.action(), entry.caller(), entry.key(),
           number(entry.key_version()), entry.key_id(),
           entry.has_leaf_index() ? number(entry.leaf_index()) : "", entry.request_id(),
           entry.message_sha256(), entry.signature_sha256(), entry.detail(),
           entry.previous_hash()}) {
    Append(encoding, ToBigEndian(field.size(), 4));
    Append(encoding, AsBytes(field));
  }
  return AsString(Sha256Of({encoding}));
}

v1::LedgerPosition PositionOf(const v1::LedgerEntry& entry) {
  v1::LedgerPosition position;
  position.set_sequence(entry.sequence());
  position.set_hash(entry.hash());
  return position;
}

bool Follows(const v1::LedgerEntry& entry, const v1::LedgerPosition& previous) {
  return entry.previous_hash() == previous.hash() &&
         (entry.action() == kGapAction ? entry.sequence() > previous.sequence()
                                       : entry.sequence() == previous.sequence() + 1);
}

std::string LossBetween(uint64_t before, uint64_t after) {
  return fmt::format("entries {} to {} were lost to damage", before + 1, after - 1);
}

}  // namespace leafsign
