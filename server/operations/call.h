// Who asks a store for something, and on what terms.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <string>
#include <vector>

namespace leafsign {

// So many signatures with one key. A period begins with its first signature.
struct Quota {
  std::string holder;
  uint64_t signatures = 0;
  absl::Duration period = absl::InfiniteDuration();
};

struct Call {
  std::string caller;
  std::function<bool()> abandoned = [] { return false; };
  // These two take a key's name.
  std::function<bool(const std::string&)> may_see = [](const std::string&) { return true; };
  std::function<std::vector<Quota>(const std::string&)> quotas = [](const std::string&) {
    return std::vector<Quota>();
  };
};

}  // namespace leafsign
