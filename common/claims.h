// Names that only one thread may work on at a time.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <set>

#include "common/mutex.h"

namespace leafsign {

template <class Name>
class Claims {
 public:
  // Waits until all of `names` are free, and holds them while it lives.
  class Hold {
   public:
    Hold(Claims& claims, std::set<Name> names) : claims_(claims), names_(std::move(names)) {
      Lock lock(claims_.mutex_);
      const auto is_held = [&](const Name& name)
                               REQUIRES(claims_.mutex_) { return claims_.held_.contains(name); };
      claims_.freed_.wait(lock, [&] { return std::ranges::none_of(names_, is_held); });
      claims_.held_.insert(names_.begin(), names_.end());
    }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      const Lock lock(claims_.mutex_);
      for (const Name& name : names_) {
        claims_.held_.erase(name);
      }
      claims_.freed_.notify_all();
    }

   private:
    Claims& claims_;
    std::set<Name> names_;
  };

 private:
  Mutex mutex_;
  std::condition_variable freed_;
  std::set<Name> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
