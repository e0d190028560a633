// How a replica's key catches up with etcd.
#include <spdlog/spdlog.h>

#include "crypto/check.h"
#include "server/state/cluster_rules.h"
#include "server/state/held_key.h"

namespace leafsign {

Status HeldKey::Absorb(const Testimony* recent) {
  ASSIGN_OR_RETURN(Testimony testimony,
                   recent != nullptr ? *recent : storage_.witness().Read(slot_.name));
  if (testimony.slot.row == slot_.row) {
    return absl::OkStatus();
  }
  KeyRecord shared = BlankRecord(record_, 0);
  LEAFSIGN_CHECK(!testimony.record || shared.ParseFromString(*testimony.record));
  if (recent != nullptr && shared.generation() < record_.generation()) {
    return Absorb(nullptr);  // It may just have been read before this replica's last write.
  }
  KeyRecord record = Merge(record_, shared);
  if (!DiffersOnlyElsewhere(record_, record)) {
    const bool locks = record.rolled_back() && !record_.rolled_back();
    RETURN_IF_ERROR(
        Keep(record, locks ? Act("", "lock", "nobody can vouch for a mark") : v1::LedgerEntry()));
  }
  std::unique_lock lock(mutex_);
  record_ = record;
  if (batch_.size() > 0 &&
      (record.rolled_back() || record.deleted() || record.shares(BatchShare()).spoiled())) {
    batch_ = {};
  }
  lock.unlock();
  if (!SaysTheSame(record, shared)) {
    spdlog::warn("{}: etcd's record was behind or in doubt; bringing it up to date", Title());
    RETURN_IF_ERROR(Testify(record, testimony.slot, News::kRepair));
  }
  lock.lock();
  record_ = std::move(record);
  slot_ = std::move(testimony.slot);
  return absl::OkStatus();
}

Status HeldKey::CatchUp(const Testimony* recent) {
  const std::lock_guard writing(writing_);
  return UntilUnopposed([&] { return Absorb(std::exchange(recent, nullptr)); });
}

}  // namespace leafsign
