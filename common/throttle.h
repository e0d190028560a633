// Keeps what a caller can bring about at will from flooding the log.
#pragma once

#include <atomic>
#include <chrono>

namespace leafsign {

// Safe to call from several threads.
class Throttle {
 public:
  explicit Throttle(std::chrono::seconds interval) : interval_(interval) {}

  // True at most once in each interval.
  bool Allows() {
    const Clock::time_point now = Clock::now();
    Clock::time_point next = next_;
    return now >= next && next_.compare_exchange_strong(next, now + interval_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const std::chrono::seconds interval_;
  std::atomic<Clock::time_point> next_ = Clock::time_point::min();
};

}  // namespace leafsign
