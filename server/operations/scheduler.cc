#include "server/operations/scheduler.h"

namespace leafsign {

StatusOr<Scheduler::Permit> Scheduler::Await(const std::string& queue,
                                             const std::function<bool()>& abandoned) {
  constexpr std::chrono::milliseconds kPollInterval{50};
  Lock lock(mutex_);
  const Queues::iterator place = queues_.try_emplace(queue).first;
  auto& [running, waiting] = place->second;
  if (running < width_) {
    ++running;
    return Permit(*this, place);
  }
  Waiter waiter;
  waiting.push_back(&waiter);
  while (!waiter.woken.wait_for(lock, kPollInterval, [&] { return waiter.admitted; })) {
    lock.unlock();
    const bool given_up = abandoned();
    lock.lock();
    if (given_up && !waiter.admitted) {
      waiting.remove(&waiter);
      return Error(Code::kCancelled, "the call was cancelled while it waited for its turn");
    }
  }
  return Permit(*this, place);
}

Scheduler::Permit::~Permit() {
  if (scheduler_ == nullptr) {
    return;
  }
  const Lock lock(scheduler_->mutex_);
  auto& [running, waiting] = queue_->second;
  if (!waiting.empty()) {
    waiting.front()->admitted = true;
    waiting.front()->woken.notify_one();
    waiting.pop_front();
  } else if (--running == 0) {
    scheduler_->queues_.erase(queue_);
  }
}

}  // namespace leafsign
