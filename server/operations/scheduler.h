// Shares the cores among keys. Each queue runs only a few of its tasks at once, in the order of
// their arrival. So a key with a hundred calls waiting gets no more than a key with two.
#pragma once

#include <future>

#include "common/status.h"
#include "common/turns.h"
#include "server/operations/thread_pool.h"

namespace leafsign {

// Safe to call from several threads.
class Scheduler {
 public:
  struct Task {
    std::string queue;
    std::function<void()> run;
    // Once this is true, `run` must be quick, and may be called before its turn.
    std::function<bool()> abandoned = [] { return false; };
  };

  explicit Scheduler(unsigned width) : turns_(width) {}

  // What a task posts starts only when that task has ended, and if possible on its thread.
  void Post(Task task);

  // For work that has a thread of its own, which has the turn while the permit lives.
  using Permit = std::promise<void>;
  StatusOr<Permit> Await(const std::string& queue, const std::function<bool()>& abandoned);

  // Runs the tasks that are abandoned, so that they need not wait for slow ones.
  void Sweep();

 private:
  void Start(Task task);
  void Work(Task first);

  Turns<Task> turns_;
  ThreadPool threads_;
};

}  // namespace leafsign
