// Makes threads pass one point in a given order.
#pragma once

#include <future>
#include <optional>
#include <utility>

namespace leafsign {

// One runner's part in a relay. Without a call of Follow, it never waits.
class Baton {
 public:
  using Passed = std::shared_future<void>;

  // `earlier` may be empty. The result is for the next runner.
  Passed Follow(Passed earlier) {
    earlier_ = std::move(earlier);
    return own_.emplace().get_future();
  }

  void Await() const { Await(earlier_); }
  static void Await(const Passed& passed) {
    if (passed.valid()) {
      passed.wait();
    }
  }

  // Only the first call counts.
  void Pass() {
    if (auto own = std::exchange(own_, std::nullopt)) {
      own->set_value();
    }
  }

 private:
  Passed earlier_;
  std::optional<std::promise<void>> own_;
};

}  // namespace leafsign
