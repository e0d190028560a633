// The order in which a rapid signature prefers its counters. It comes from digests that are still
// secret, so ranks are compared without a branch.
#pragma once

#include <cstddef>
#include <cstdint>

namespace leafsign {

constexpr size_t kCounterSize = 8;

// A higher sum of digits ranks higher, and among equal sums a lower counter does.
using Rank = uint64_t;
constexpr unsigned kRankCounterBits = 48;

[[gnu::always_inline]] constexpr uint64_t CounterOf(Rank rank) {
  return ~rank & ((uint64_t{1} << kRankCounterBits) - 1);
}

[[gnu::always_inline]] constexpr Rank RankOf(uint64_t digit_sum, uint64_t counter) {
  return digit_sum << kRankCounterBits | CounterOf(counter);  // Inverting is its own inverse.
}

// Of two words, or of each pair in two vectors of them. Their top bits must be clear.
template <class Word, class Words>
[[gnu::always_inline]] inline Words Larger(Words a, Words b) {
  const Words b_is_larger = -((a - b) >> (8 * sizeof(Word) - 1));
  return a ^ ((a ^ b) & b_is_larger);
}

}  // namespace leafsign
