#include "server/state/witness/witness.h"

namespace leafsign {

Status RetryOnConflict(const std::function<Status()>& attempt) {
  constexpr int kMostAttempts = 100;
  for (int i = 0; i < kMostAttempts; ++i) {
    if (Status status = attempt(); !absl::IsAborted(status)) {
      return status;
    }
  }
  return Error(Code::kUnavailable, "other replicas keep changing the same key; try again");
}

}  // namespace leafsign
