#include "server/rpc/admission.h"

#include <absl/time/clock.h>

#include "api/reasons.h"

namespace leafsign {

int64_t Admission::HeldBy(const std::string& holder) const {
  const auto held = held_.find(holder);
  return held == held_.end() ? 0 : held->second;
}

void Admission::Count(const Entry& entry, int64_t places) {
  free_places_ -= places;
  for (const std::string* holder : {&entry.caller, &entry.group}) {
    held_[*holder] += places;
    if (held_[*holder] == 0) {
      held_.erase(*holder);
    }
  }
}

StatusOr<Admission::Handle> Admission::Enter(Entry entry) {
  const Lock lock(mutex_);
  if (closed_) {
    return Error(Code::kUnavailable, "leafsignd is stopping");
  }
  if (HeldBy(entry.group) >= free_places_ || HeldBy(entry.caller) >= 4 * free_places_) {
    return WithReason(Error(Code::kResourceExhausted,
                            "the queue is full (--max-calls); try again, with fewer calls at once"),
                      kQueueFull);
  }
  Count(entry, entry.places);
  return calls_.insert(calls_.end(), std::move(entry));
}

void Admission::Leave(Handle call) {
  const Lock lock(mutex_);
  Count(*call, -call->places);
  calls_.erase(call);
  if (calls_.empty()) {
    emptied_.notify_all();
  }
}

void Admission::SetWaiting(Handle call, bool waiting) {
  const Lock lock(mutex_);
  call->waiting_since = waiting ? absl::Now() : absl::InfiniteFuture();
}

void Admission::CancelThoseWaiting(absl::Duration longer_than) {
  const Lock lock(mutex_);
  for (const Entry& call : calls_) {
    if (absl::Now() - call.waiting_since > longer_than) {
      call.context->TryCancel();
    }
  }
}

void Admission::Close(absl::Duration patience) {
  Lock lock(mutex_);
  closed_ = true;
  const auto is_empty = [&]() REQUIRES(mutex_) { return calls_.empty(); };
  emptied_.wait_for(lock, absl::ToChronoMilliseconds(patience), is_empty);
  for (const Entry& call : calls_) {
    call.context->TryCancel();
  }
  emptied_.wait(lock, is_empty);
}

}  // namespace leafsign
