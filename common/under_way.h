// Counts the pieces of work that one thread has handed to others.
#pragma once

#include <condition_variable>

#include "common/mutex.h"

namespace leafsign {

// It may be destroyed as soon as a wait for 0 has ended.
class UnderWay {
 public:
  void Begin() {
    const Lock lock(mutex_);
    ++count_;
  }

  void End() {
    const Lock lock(mutex_);
    if (--count_ == awaited_) {
      fallen_.notify_one();
    }
  }

  void AwaitAtMost(size_t count) {
    Lock lock(mutex_);
    awaited_ = count;
    fallen_.wait(lock, [&]() REQUIRES(mutex_) { return count_ <= count; });
  }

 private:
  Mutex mutex_;
  std::condition_variable fallen_;
  size_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t awaited_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace leafsign
