// etcd in memory, with the failures that a real one has.
#pragma once

#include "server/state/witness/shared_table.h"

namespace leafsign {

class FakeEtcd final : public SharedTable {
 public:
  // What becomes of a swap. Its caller sees a time-out for all but the first.
  enum class Fate : uint8_t { kAnswered, kLost, kDone, kDelayed };

  StatusOr<std::string> Get(const std::string& name) override {
    RETURN_IF_ERROR(Reach());
    return ValueOf(name);
  }

  StatusOr<Rows> Scan(const std::string& prefix) override {
    RETURN_IF_ERROR(Reach());
    return Rows(rows.lower_bound(prefix), rows.lower_bound(prefix + "\xFF"));
  }

  Status Swap(const Rows& expected, const Rows& changes) override {
    RETURN_IF_ERROR(Reach());
    const Fate fate = before_swap();
    if (fate == Fate::kDelayed) {
      delayed_.emplace_back(expected, changes);
    }
    if (fate == Fate::kAnswered) {
      return Apply(expected, changes) ? absl::OkStatus() : absl::AbortedError("");
    }
    if (fate == Fate::kDone) {
      Apply(expected, changes);
    }
    return absl::UnavailableError("timed out");
  }

  void DeliverDelayed() {
    for (const auto& [expected, changes] : std::exchange(delayed_, {})) {
      Apply(expected, changes);
    }
  }

  Rows rows;
  bool paused = false;
  bool ignores_conflicts = false;  // A planted bug.
  std::function<Fate()> before_swap = [] { return Fate::kAnswered; };

 private:
  Status Reach() const { return paused ? absl::UnavailableError("paused") : absl::OkStatus(); }
  std::string ValueOf(const std::string& name) { return rows.contains(name) ? rows[name] : ""; }

  bool Apply(const Rows& expected, const Rows& changes) {
    if (!ignores_conflicts && !std::ranges::all_of(expected, [&](auto& row) {
          return ValueOf(row.first) == row.second;
        })) {
      return false;
    }
    for (const auto& [name, value] : changes) {
      rows[name] = value;
    }
    return true;
  }

  std::vector<std::pair<Rows, Rows>> delayed_;
};

}  // namespace leafsign
