// Counts the pieces of work that one thread has handed to others.
#pragma once

#include <condition_variable>

#include "common/mutex.h"

namespace leafsign {

// It may be destroyed as soon as AwaitAll has returned.
class UnderWay {
 public:
  void Begin() {
    const Lock lock(mutex_);
    ++count_;
  }

  void End() {
    const Lock lock(mutex_);
    if (--count_ == 0) {
      ended_.notify_one();
    }
  }

  void AwaitAll() {
    Lock lock(mutex_);
    ended_.wait(lock, [&]() REQUIRES(mutex_) { return count_ == 0; });
  }

 private:
  Mutex mutex_;
  std::condition_variable ended_;
  size_t count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace leafsign
