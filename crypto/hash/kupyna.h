// Kupyna-256 (DSTU 7564). It hashes only messages, so it has one lane.
#pragma once

#include "crypto/hash/kupyna_constants.h"
#include "crypto/hash/lanes.h"

namespace leafsign {

template <class Target>
class Kupyna256 {
 public:
  using L = Lanes<OneLane<Target>, uint64_t>;
  using State = typename L::template Words<8>;  // A word is a column, with row 0 in its low byte.
  using Block = State;
  static constexpr uint8_t kPadding = 0x80;
  static constexpr size_t kTrailerBytes = 12;

  static State Start() { return {{L::Broadcast(State::kSize)}}; }

  static void Compress(State& state, const Block& block) {
    state = state ^ Permute<false>(state ^ block) ^ Permute<true>(block);
  }

  static void Trail(Block& block, uint64_t length) {
    block[6] |= length << 35;
    block[7] = L::Broadcast(length >> 29);
  }

  template <size_t kBytes>
  static typename L::template Text<kBytes> Output(const State& state) {
    const State last = state ^ Permute<false>(state);
    return {{last[4], last[5], last[6], last[7]}};
  }

 private:
  // T-plus if kAdds, and otherwise T-xor.
  template <bool kAdds>
  [[gnu::noinline, gnu::flatten]] static State Permute(State s) {
    for (uint64_t round = 0; round < 10; ++round) {
      for (uint64_t j = 0; j < 8; ++j) {
        s[j] = kAdds ? s[j] + (0x00F0F0F0F0F0F0F3 ^ ((7 - j) << 4 ^ round) << 56)
                     : s[j] ^ (j << 4 ^ round);
      }
      SubstituteAndShift(s);
      for (size_t j = 0; j < 8; ++j) {
        s[j][0] = Mix(s[j][0]);
      }
    }
    return s;
  }

  // Rows r and r + 4 share an S-box. Row r moves r columns on.
  static void SubstituteAndShift(State& s) {
    auto* const bytes = reinterpret_cast<uint8_t*>(&s);
    for (size_t box = 0; box < 4; ++box) {
      QuadBytes rows = {};
      Unrolled<16>([&]<size_t i> { rows[i] = bytes[4 * i + box]; });
      rows = Target::Substitute(rows, kKupynaSBoxes[box].data());
      Unrolled<16>(
          [&]<size_t i> { bytes[(4 * i + box + 8 * (box + 4 * (i % 2))) % 64] = rows[i]; });
    }
  }

  // Each byte times x, modulo x^8 + x^4 + x^3 + x^2 + 1.
  static uint64_t Double(uint64_t bytes) {
    constexpr uint64_t kLowBits = 0x0101010101010101;
    return (bytes << 1 & ~kLowBits) ^ (bytes >> 7 & kLowBits) * 0x1D;
  }

  // The circulant matrix (1, 1, 5, 1, 8, 6, 7, 4), one bit of its entries at a time.
  static uint64_t Mix(uint64_t column) {
    const auto below = [&](int rows) { return std::rotr(column, 8 * rows); };
    const uint64_t fours = Double(below(4)) ^ below(2) ^ below(5) ^ below(6) ^ below(7);
    const uint64_t twos = Double(fours) ^ below(5) ^ below(6);
    return Double(twos) ^ column ^ below(1) ^ below(2) ^ below(3) ^ below(6);
  }
};

}  // namespace leafsign
