// Tandem-DM over CHAM and LEA, as docs/algorithms.md defines it, with one hash call in each lane.
#pragma once

#include "crypto/hash/lanes.h"

namespace leafsign {

// CHAM-128/256 with the 120 rounds of its 2019 revision.
template <class Target>
struct Cham {
  using L = Lanes<Target, uint32_t>;
  using Block = typename L::template Words<4>;

  static Block Encrypt(const typename L::template Words<8>& key, Block x) {
    typename L::template Words<16> round_keys;
    Unrolled<8>([&]<size_t i> {
      const auto common = key[i] ^ L::template RotateLeft<1>(key[i]);
      round_keys[i] = common ^ L::template RotateLeft<8>(key[i]);
      round_keys[(i + 8) ^ 1] = common ^ L::template RotateLeft<11>(key[i]);
    });
    auto round = L::Broadcast(0);
    for (size_t first = 0; first < 120; first += 8) {
      Unrolled<8>([&]<size_t i> {
        constexpr unsigned kInner = i % 2 == 0 ? 1 : 8;
        const auto keyed =
            L::template RotateLeft<kInner>(x[(i + 1) % 4]) ^ round_keys[first % 16 + i];
        x[i % 4] = L::template RotateLeft<9 - kInner>((x[i % 4] ^ round) + keyed);
        round += 1;
      });
    }
    return x;
  }
};

// LEA-256 (KS X 3246).
template <class Target>
struct Lea {
  using L = Lanes<Target, uint32_t>;
  using Block = typename L::template Words<4>;

  static Block Encrypt(typename L::template Words<8> t, Block x) {
    for (size_t first = 0; first < 32; first += 4) {
      Unrolled<4>([&]<size_t i> {
        typename L::template Words<6> k;
        Unrolled<6>([&]<size_t j> {
          auto& word = t[(6 * i + j) % 8];
          k[j] = word =
              L::template RotateLeft<kKeyRotations[j]>(word + kKeyConstants[first + i][j]);
        });
        x = {{L::template RotateLeft<9>((x[0] ^ k[0]) + (x[1] ^ k[1])),
              L::template RotateRight<5>((x[1] ^ k[2]) + (x[2] ^ k[3])),
              L::template RotateRight<3>((x[2] ^ k[4]) + (x[3] ^ k[5])), x[0]}};
      });
    }
    return x;
  }

 private:
  static constexpr std::array<unsigned, 6> kKeyRotations = {1, 3, 6, 11, 13, 17};
  static constexpr auto kKeyConstants = [] {
    constexpr std::array<uint32_t, 8> kDelta = {0xc3efe9db, 0x44626b02, 0x79e27c8a, 0x78df30ec,
                                                0x715ea49e, 0xc785da0a, 0xe04ef22a, 0xe5c40957};
    std::array<std::array<uint32_t, 6>, 32> table = {};
    for (int round = 0; round < 32; ++round) {
      for (int j = 0; j < 6; ++j) {
        table[round][j] = std::rotl(kDelta[round % 8], round + j);
      }
    }
    return table;
  }();
};

template <class Cipher, bool kPadded = false>
struct TandemDm {
  using L = typename Cipher::L;
  using Block = typename Cipher::Block;
  struct State {
    Block h, g;
  };
  static constexpr uint8_t kPadding = kPadded ? 0x80 : 0;
  static constexpr size_t kTrailerBytes = 8;

  static State Start() {
    const auto all = L::Broadcast;
    return {{{all(0x1A2A3A4A), all(0x1B2B3B4B), all(0x1C2C3C4C), all(0x1D2D3D4D)}},
            {{all(0x12312312), all(0x29292031), all(0x28940321), all(0x2AFC2D3A)}}};
  }

  [[gnu::noinline, gnu::flatten]] static void Compress(State& state, const Block& message) {
    const Block w = Cipher::Encrypt(Join(state.g, message), state.h);
    state = {state.h ^ w, state.g ^ Cipher::Encrypt(Join(message, w), state.g)};
  }

  static void Trail(Block& block, uint64_t length) {
    block[2] = L::SwapBytes(L::Broadcast(static_cast<uint32_t>(length >> 29)));
    block[3] = L::SwapBytes(L::Broadcast(static_cast<uint32_t>(length << 3)));
  }

  template <size_t kBytes>
  static typename L::template Text<kBytes> Output(const State& state) {
    return Join(state.h, state.g);
  }

 private:
  static typename L::template Words<8> Join(const Block& a, const Block& b) {
    return {{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]}};
  }
};

}  // namespace leafsign
