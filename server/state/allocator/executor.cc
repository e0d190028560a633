#include "server/state/allocator/executor.h"

#include <spdlog/spdlog.h>

#include "server/state/journal/key_rows.h"
#include "server/state/rules/invariants.h"

namespace leafsign {
namespace {

Status WriteJournal(Storage& storage, const KeyRecord& record, v1::LedgerEntry act) {
  const auto put = [&](Database& database) {
    return PutKeyRecord(database, storage.keyring(), record);
  };
  return act.action().empty() ? storage.journal().Write(put)
                              : storage.ledger().Record({std::move(act), "", put});
}

}  // namespace

std::string WitnessNameOf(std::string_view key_id) { return Hex(key_id).append(kKeySuffix); }

Status Execute(Storage& storage, const stored::KeyPair& pair, const rules::Key& before,
               const rules::Transition& transition, WitnessEntry& entry, v1::LedgerEntry act) {
  if (const char* invariant = rules::BrokenInvariant(before, transition)) {
    const Status fault = Error(Code::kInternal, "a change to key {} would break invariant {}",
                               Quoted(pair.name()), invariant);
    spdlog::critical("{}", MessageOf(fault));
    return fault;
  }
  // Otherwise a replica whose disk has failed could act in etcd, and no ledger would tell of it.
  RETURN_IF_ERROR(transition.writes.empty() ? absl::OkStatus() : storage.fuse().Check());
  const auto make = [&](auto writes, const std::optional<rules::Step>& step) -> Status {
    for (const rules::Write& write : writes) {
      KeyRecord record = ToStored(pair, write.record);
      if (write.to == rules::Write::To::kJournal) {
        RETURN_IF_ERROR(WriteJournal(storage, record, std::exchange(act, {})));
        continue;
      }
      if (step) {
        *record.mutable_step() = ToStored(*step);
      }
      RETURN_IF_ERROR(storage.witness().Write(entry, record.SerializeAsString(), write.news));
    }
    return absl::OkStatus();
  };
  // Steps take turns, so a step begins only with the write to the witness.
  const auto& writes = transition.writes;
  const auto witnessed = std::ranges::find(writes, rules::Write::To::kWitness, &rules::Write::to);
  RETURN_IF_ERROR(make(std::span(writes.begin(), witnessed), std::nullopt));
  if (witnessed == writes.end()) {
    return absl::OkStatus();
  }
  if (before.reservation.size() > 0 && transition.after.reservation.size() == 0) {
    RETURN_IF_ERROR(storage.anchoring().Confirm());  // A clone may have used what goes back.
  }
  return storage.anchoring().TakeStep(transition.taken,
                                      std::bind_front(make, std::span(witnessed, writes.end())));
}

}  // namespace leafsign
