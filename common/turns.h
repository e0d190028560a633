// Queues, by name, each of which lets only a few of its waiters go at a time, in order of arrival.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "common/mutex.h"

namespace leafsign {

// Safe to call from several threads. No thread waits here: a waiter is work that is yet to be done.
template <class Waiter>
class Turns {
 public:
  explicit Turns(unsigned width) : width_(width) {}

  // Gives the waiter back if it is its turn at once.
  [[nodiscard]] std::optional<Waiter> Ask(const std::string& name, Waiter waiter) {
    const Lock lock(mutex_);
    Queue& queue = queues_[name];
    if (queue.going < width_) {
      ++queue.going;
      return waiter;
    }
    queue.waiting.push_back(std::move(waiter));
    return std::nullopt;
  }

  // Ends a turn, and gives the waiter that has the next.
  [[nodiscard]] std::optional<Waiter> End(const std::string& name) {
    const Lock lock(mutex_);
    const auto found = queues_.find(name);
    Queue& queue = found->second;
    std::optional<Waiter> next;
    if (!queue.waiting.empty()) {
      next = std::move(queue.waiting.front());
      queue.waiting.pop_front();
    } else if (--queue.going == 0) {
      queues_.erase(found);
    }
    return next;
  }

  // Takes waiters out. They have no turn to end.
  template <class Condition>
  std::list<Waiter> Withdraw(const Condition& condition) {
    const Lock lock(mutex_);
    std::list<Waiter> withdrawn;
    for (auto& [name, queue] : queues_) {
      for (auto waiter = queue.waiting.begin(); waiter != queue.waiting.end();) {
        if (const auto present = waiter++; condition(*present)) {
          withdrawn.splice(withdrawn.end(), queue.waiting, present);
        }
      }
    }
    return withdrawn;
  }

 private:
  struct Queue {
    unsigned going = 0;
    std::list<Waiter> waiting;
  };

  const unsigned width_;
  Mutex mutex_;
  std::map<std::string, Queue> queues_ ABSL_GUARDED_BY(mutex_);  // Only those in use.
};

}  // namespace leafsign
