// Threads for jobs that must start at once. Whoever gives it jobs bounds their number.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <thread>
#include <vector>

#include "common/mutex.h"

namespace leafsign {

// Safe to call from several threads.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // Waits for the jobs, and for those that they start.
  ~ThreadPool();

  void Run(std::function<void()> job);

 private:
  struct Worker {
    std::function<void()> job;
    std::condition_variable woken;
    std::jthread thread;
  };

  void Work(Worker& worker);

  Mutex mutex_;
  std::condition_variable all_idle_;
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<Worker*> idle_ ABSL_GUARDED_BY(mutex_);  // The last has the warmest caches.
  std::list<Worker> workers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
