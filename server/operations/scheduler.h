// Shares the cores among keys. Each queue lets only a few of its calls compute at once, in the
// order of their arrival. So a key with a hundred calls waiting gets no more than a key with two.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>

#include "common/mutex.h"
#include "common/status.h"

namespace leafsign {

// Safe to call from several threads.
class Scheduler {
  struct Waiter {
    std::condition_variable woken;
    bool admitted = false;
  };
  struct Queue {
    unsigned running = 0;
    std::list<Waiter*> waiting;
  };
  using Queues = std::map<std::string, Queue>;

 public:
  // The right to compute, while it lives.
  class Permit {
   public:
    Permit(Permit&& other) noexcept
        : scheduler_(std::exchange(other.scheduler_, nullptr)), queue_(other.queue_) {}
    Permit& operator=(Permit&&) = delete;
    ~Permit();

   private:
    friend class Scheduler;
    Permit(Scheduler& scheduler, Queues::iterator queue) : scheduler_(&scheduler), queue_(queue) {}

    Scheduler* scheduler_;
    Queues::iterator queue_;
  };

  explicit Scheduler(unsigned width) : width_(width) {}

  // Fails soon after `abandoned` turns true.
  StatusOr<Permit> Await(const std::string& queue, const std::function<bool()>& abandoned);

 private:
  unsigned width_;
  Mutex mutex_;
  Queues queues_ ABSL_GUARDED_BY(mutex_);  // Only those in use.
};

}  // namespace leafsign
