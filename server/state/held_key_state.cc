// What state a key is in, as callers are told.
#include "api/reasons.h"
#include "api/time.h"
#include "server/state/held_key.h"

namespace leafsign {
namespace {

template <class... Args>
Status Refuse(std::string_view reason, fmt::format_string<Args...> format, Args&&... args) {
  return WithReason(Error(Code::kFailedPrecondition, format, std::forward<Args>(args)...), reason);
}

}  // namespace

Status HeldKey::Exhaustion() const {
  return Refuse(
      kKeyExhausted, "{} is exhausted{} run `leafsign key rotate`{}", Title(),
      storage_.options().slots > 1 ? " at this replica; use another, or" : ";",
      ReserveShares(record_).empty() ? "" : ", or `leafsign key open-share` to use its reserve");
}

std::string HeldKey::LockCause() const {
  const bool replica = storage_.cluster() != nullptr;
  if (!algorithm().stateful() || ((replica || slot_.authentic()) && !record_.rolled_back())) {
    return "";
  }
  std::string cause = "a receipt has proved that the store was rolled back;";
  if (replica) {
    cause = "etcd has gone back, and this replica's journal cannot vouch for its leaves; here,";
  } else if (!slot_.authentic()) {
    cause = fmt::format(
        "its witness file {}; mount the original witness and restart, or if that is gone",
        slot_.fault);
  }
  KeyRecord record = record_;
  CloseDoubtfulShares(record, stale_);
  const std::vector<int> reserve = ReserveShares(record);
  if (reserve.empty()) {
    return fmt::format("{} run `leafsign key rotate {}`, since no reserve share is left", cause,
                       pair_.name());
  }
  return fmt::format(
      "{} run `leafsign key recover {} --key-version {} --share N` with a reserve share ({}) "
      "that no copy of this store has used",
      cause, pair_.name(), pair_.version(), ListShares(reserve));
}

Status HeldKey::Refusal() const {
  if (record_.deleted()) {
    return NoSuchKey(pair_.name());
  }
  if (const std::string cause = LockCause(); !cause.empty()) {
    return Refuse(kKeyLocked, "{} is locked: {}", Title(), cause);
  }
  if (record_.disabled()) {
    return Refuse(kKeyDisabled, "key {} is disabled; `leafsign key enable` undoes that",
                  Quoted(pair_.name()));
  }
  return absl::OkStatus();
}

bool HeldKey::deleted() const {
  const std::lock_guard lock(mutex_);
  return record_.deleted();
}

Status HeldKey::CheckUsable() const {
  const std::lock_guard lock(mutex_);
  return Refusal();
}

Status HeldKey::CheckUnlocked() const {
  const Status refusal = CheckUsable();
  return ReasonOf(refusal) == kKeyDisabled ? absl::OkStatus() : refusal;
}

v1::KeyVersion HeldKey::Describe() const {
  v1::KeyVersion version;
  version.set_version(pair_.version());
  version.set_algorithm(algorithm().name);
  version.set_public_key(AsString(public_key_.Der()));
  *version.mutable_create_time() = ToTimestamp(absl::FromUnixMicros(pair_.create_time_micros()));
  version.set_rapid_effort(pair_.rapid_effort());
  version.set_state(v1::KEY_STATE_ACTIVE);

  const std::lock_guard lock(mutex_);
  version.set_signatures(signatures_);
  version.set_lock_cause(LockCause());
  const bool locked = !version.lock_cause().empty();
  if (algorithm().stateful()) {
    KeyRecord record = RecordWithoutBatch();
    version.set_capacity(algorithm().capacity());
    version.set_burned(record.spent() - std::min(record.spent(), signatures_ + tickets_out_));
    if (locked) {
      CloseDoubtfulShares(record, stale_);
    }
    const std::vector<int> open = OpenShares(record);
    const std::vector<int> reserve = ReserveShares(record);
    version.mutable_open_shares()->Assign(open.begin(), open.end());
    version.mutable_reserve_shares()->Assign(reserve.begin(), reserve.end());
    version.set_remaining(LeavesPastMarks(record));
    version.set_reserve(reserve.size() * pair_.share_size());
    version.set_state(open.empty() ? v1::KEY_STATE_EXHAUSTED : v1::KEY_STATE_ACTIVE);
  }
  if (locked || record_.disabled()) {
    version.set_state(locked ? v1::KEY_STATE_LOCKED : v1::KEY_STATE_DISABLED);
  }
  return version;
}

}  // namespace leafsign
