// Share numbers as people read and write them, such as "0-23,25".
#pragma once

#include <vector>

#include "common/status.h"

namespace leafsign {

constexpr int kShares = 32;

Status CheckShare(uint32_t number);

// `shares` is in ascending order.
std::string ListShares(const std::vector<int>& shares);
StatusOr<std::vector<int>> ParseShares(const std::string& text);

}  // namespace leafsign
