// What the simulations share.
#pragma once

#include <absl/strings/str_split.h>

#include "tests/support/expect.h"

namespace leafsign {

using Tally = std::map<std::string, uint64_t>;  // How often each kind of event succeeded.

inline void Require(bool condition, const std::string& promise) {
  if (!condition) {
    throw std::runtime_error("broken promise: " + promise);
  }
}

// Empty if every promise was kept.
template <class Simulation, class... Options>
std::string Simulate(uint64_t seed, Tally& tally, Options... options) {
  Simulation simulation(seed, tally);
  try {
    simulation.Run(options...);
    return "";
  } catch (const std::runtime_error& error) {
    return fmt::format("seed {}: {}\n{}", seed, error.what(), simulation.story());
  }
}

// Whether the options plant a bug that some sequence shows by breaking one of these promises.
template <class Simulation, class... Options>
bool Breaks(std::initializer_list<const char*> promises, Options... options) {
  Tally tally;
  for (uint64_t seed = 1; seed <= 300; ++seed) {
    const std::string story = Simulate<Simulation>(seed, tally, options...);
    const std::string failure = story.substr(0, story.find('\n'));
    if (std::ranges::any_of(
            promises, [&](const char* promise) { return absl::StrContains(failure, promise); })) {
      return true;
    }
  }
  return false;
}

// For the seeds FIRST-LAST, unless LEAFSIGN_SIMULATION_SEEDS names others.
template <class Simulation>
void SimulateEach(const char* usual_seeds) {
  const char* chosen = secure_getenv("LEAFSIGN_SIMULATION_SEEDS");
  const std::vector<std::string> range =
      absl::StrSplit(chosen != nullptr ? chosen : usual_seeds, '-');
  Tally tally;
  const uint64_t last = std::stoull(range.back());
  for (uint64_t seed = std::stoull(range.front()); seed <= last; ++seed) {
    const std::string failure = Simulate<Simulation>(seed, tally);
    ASSERT_TRUE(failure.empty()) << failure;
  }
  for (const auto& [event, count] : tally) {
    fmt::print("{:>10}  {}\n", count, event);
    EXPECT_TRUE(count > 0 || chosen != nullptr) << event << " never succeeded";
  }
}

}  // namespace leafsign
