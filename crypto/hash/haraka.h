// Haraka v2 and its sponge (SPHINCS+ round 3.1, section 7.2.3), with one hash call in each lane.
#pragma once

#include <span>

#include "crypto/hash/absorb.h"
#include "crypto/hash/haraka_constants.h"

namespace leafsign {

template <class Target>
class Haraka {
 public:
  using L = Lanes<Target, uint32_t>;
  using State = typename L::template Text<64>;
  using Block = typename L::template Text<32>;
  static constexpr uint8_t kPadding = 0x1F;
  static constexpr size_t kTrailerBytes = 0;

  // The constants must outlive this.
  explicit Haraka(const HarakaConstants& constants) : constants_(&constants) {}

  Block Hash256(const Block& input) const {
    Block x = input;
    Permute<2>(x, constants_);
    return x ^ input;
  }

  Block Hash512(const State& input) const {
    State x = input;
    Permute<4>(x, constants_);
    x = x ^ input;
    return {{x[2], x[3], x[6], x[7], x[8], x[9], x[12], x[13]}};
  }

  static State Start() { return {}; }

  void Compress(State& state, const Block& block) const {
    Unrolled<Block::kWords>([&]<size_t i> { state[i] ^= block[i]; });
    Permute<4>(state, constants_);
  }

  static void Trail(Block& block, uint64_t /*length*/) {
    block[Block::kWords - 1] |= uint32_t{1} << 31;
  }

  template <size_t kBytes>
  static auto Output(const State& state) {
    return state.template First<kBytes>();
  }

  // The words of a longer output, which must be asked for in order.
  typename L::Vector Squeeze(State& state, size_t word) const {
    if (word > 0 && word % Block::kWords == 0) {
      Permute<4>(state, constants_);
    }
    return state[word % Block::kWords];
  }

 private:
  static constexpr size_t kBatch = 8;  // AES blocks that Target::AesRound takes at once.

  static Quad Low(Quad a, Quad b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); }
  static Quad High(Quad a, Quad b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); }

  template <size_t kWidth>
  static void Mix(Quad* s) {
    if constexpr (kWidth == 2) {
      const Quad low = Low(s[0], s[1]);
      s[1] = High(s[0], s[1]);
      s[0] = low;
    } else {
      const Quad low01 = Low(s[0], s[1]);
      const Quad high01 = High(s[0], s[1]);
      const Quad low23 = Low(s[2], s[3]);
      const Quad high23 = High(s[2], s[3]);
      s[0] = High(high01, high23);
      s[1] = Low(low23, low01);
      s[2] = High(low23, low01);
      s[3] = Low(high01, high23);
    }
  }

  // A state is kWidth AES blocks.
  template <size_t kWidth>
  [[gnu::noinline, gnu::flatten]] static void Permute(typename L::template Words<4 * kWidth>& x,
                                                      const HarakaConstants* constants) {
    constexpr size_t kStates = L::kCount < kBatch / kWidth ? L::kCount : kBatch / kWidth;
    Quad all[kWidth][L::kCount];
    Unrolled<kWidth>(
        [&]<size_t i> { L::ToQuads(x[4 * i], x[4 * i + 1], x[4 * i + 2], x[4 * i + 3], all[i]); });
    for (size_t first = 0; first < L::kCount; first += kStates) {
      Quad s[kBatch] = {};
      Unrolled<kStates * kWidth>([&]<size_t i> { s[i] = all[i % kWidth][first + i / kWidth]; });
      for (size_t round = 0; round < 5; ++round) {
        Unrolled<2>([&]<size_t half> {
          Quad keys[kWidth];
          std::memcpy(keys, &(*constants)[4 * kWidth * (2 * round + half)], sizeof keys);
          Target::template AesRound<kWidth>(s, keys);
        });
        Unrolled<kStates>([&]<size_t i> { Mix<kWidth>(&s[i * kWidth]); });
      }
      Unrolled<kStates * kWidth>([&]<size_t i> { all[i % kWidth][first + i / kWidth] = s[i]; });
    }
    Unrolled<kWidth>([&]<size_t i> {
      const auto words = L::FromQuads(all[i]);
      Unrolled<4>([&]<size_t j> { x[4 * i + j] = words[j]; });
    });
  }

  const HarakaConstants* constants_;
};

// SPHINCS+ replaces the constants with the sponge's output for the public seed.
template <class Target>
HarakaConstants SeededHarakaConstants(std::span<const uint8_t> seed) {
  using Sponge = Haraka<OneLane<Target>>;
  const Sponge sponge(kHarakaConstants);
  typename Sponge::State state = Sponge::Start();
  typename Sponge::Block block;
  Absorber<Sponge> absorb(sponge, state, block, 0);
  for (size_t i = 0; i < seed.size(); i += 4) {
    absorb(Sponge::L::template LoadAll<4>(&seed[i]));
  }
  absorb.Finish();
  HarakaConstants constants;
  for (size_t i = 0; i < constants.size(); ++i) {
    constants[i] = sponge.Squeeze(state, i)[0];
  }
  return constants;
}

}  // namespace leafsign
