// How far each caller's search for a rapid signature's counter has got.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/mutex.h"

namespace leafsign {

// Safe to call from several threads.
class Searches {
 public:
  using Subject = std::pair<std::string, std::string>;  // A key's name, and a caller.

  void Set(const Subject& subject, double progress) {
    const Lock lock(mutex_);
    progress_[subject] = progress;
  }

  void End(const Subject& subject) {
    const Lock lock(mutex_);
    progress_.erase(subject);
  }

  std::optional<double> Find(const Subject& subject) const {
    const Lock lock(mutex_);
    const auto found = progress_.find(subject);
    return found == progress_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  mutable Mutex mutex_;
  std::map<Subject, double> progress_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
