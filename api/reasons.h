// The reasons that errors carry, for programs to act on.
#pragma once

#include <string_view>

namespace leafsign {

constexpr std::string_view kKeyExhausted = "KEY_EXHAUSTED";
constexpr std::string_view kKeyLocked = "KEY_LOCKED";
constexpr std::string_view kKeyDisabled = "KEY_DISABLED";
constexpr std::string_view kQuotaExceeded = "QUOTA_EXCEEDED";
constexpr std::string_view kQueueFull = "QUEUE_FULL";
constexpr std::string_view kStoreUnavailable = "STORE_UNAVAILABLE";

}  // namespace leafsign
