// After a failed write or sync, nobody knows what the disk holds, and a retry may report a success
// that is none. So the first failure stops all writing, until the store has been opened afresh.
#pragma once

#include "api/reasons.h"
#include "common/mutex.h"
#include "common/status.h"

namespace leafsign {

class Fuse {
 public:
  Status Check() const {
    const Lock lock(mutex_);
    return failure_;
  }

  // Returns what Check does from now on.
  Status Blow(const Status& cause) {
    const Lock lock(mutex_);
    // A cause with this reason has come from a fuse, and says so already.
    if (ReasonOf(cause) == kStoreUnavailable) {
      return failure_ = cause;
    }
    Status told =
        Error(Code::kUnavailable, "{}{}",
              absl::IsDataLoss(cause) ? "" : "the store cannot be written: ", MessageOf(cause));
    cause.ForEachPayload(
        [&](absl::string_view type, const absl::Cord& payload) { told.SetPayload(type, payload); });
    return failure_ = WithReason(told, kStoreUnavailable);
  }

  // Clang cannot see that `write` runs under its caller's locks.
  template <class Write>
  Status Guard(const Write& write) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    RETURN_IF_ERROR(Check());
    const Status status = write();
    return status.ok() ? status : Blow(status);
  }

 private:
  mutable Mutex mutex_;
  Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
