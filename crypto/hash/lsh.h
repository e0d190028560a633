// LSH (KS X 3262), with one hash call in each lane.
#pragma once

#include "crypto/hash/lanes.h"

namespace leafsign {

struct Lsh256Constants {
  using Word = uint32_t;
  static constexpr size_t kSteps = 26;
  static constexpr std::array<unsigned, 2> kAlpha = {29, 5};  // On even steps, and on odd ones.
  static constexpr std::array<unsigned, 2> kBeta = {1, 17};
  static constexpr std::array<unsigned, 8> kGamma = {0, 8, 16, 24, 24, 16, 8, 0};
  static constexpr std::array<Word, 8> kFirstStepConstants = {0x917caf90, 0x6c1b10a2, 0x6f352943,
                                                              0xcf778243, 0x2ceb7472, 0x29e96ff2,
                                                              0x8a9ba428, 0x2eeb2642};
  static constexpr std::array<Word, 16> kInitialState = {
      0x46a10f1f, 0xfddce486, 0xb41443a8, 0x198e6b9d, 0x3304388d, 0xb0f5a3c7,
      0xb36061c4, 0x7adbd553, 0x105d5378, 0x2f74de54, 0x5c2f2d95, 0xf2553fbe,
      0x8051357a, 0x138668c8, 0x47aa4484, 0xe01afb41};
};

struct Lsh512Constants {
  using Word = uint64_t;
  static constexpr size_t kSteps = 28;
  static constexpr std::array<unsigned, 2> kAlpha = {23, 7};
  static constexpr std::array<unsigned, 2> kBeta = {59, 3};
  static constexpr std::array<unsigned, 8> kGamma = {0, 16, 32, 48, 8, 24, 40, 56};
  static constexpr std::array<Word, 8> kFirstStepConstants = {
      0x97884283c938982a, 0xba1fca93533e2355, 0xc519a2e87aeb1c03, 0x9a0fc95462af17b1,
      0xfc3dda8ab019a82b, 0x02825d079a895407, 0x79f2d0a7ee06a6f7, 0xd76d15eed9fdf5fe};
  static constexpr std::array<Word, 16> kInitialState = {
      0xadd50f3c7f07094e, 0xe3f3cee8f9418a4f, 0xb527ecde5b3d0ae9, 0x2ef6dec68076f501,
      0x8cb994cae5aca216, 0xfbb9eae4bba48cc7, 0x650a526174725fea, 0x1f9a61a73f8d8085,
      0xb6607378173b539b, 0x1bc99853b0c0b9ed, 0xdf727fc19b182d47, 0xdbef360cf893a457,
      0x4981f5e570147e80, 0xd00c4490ca7d3e30, 0x5d73940c0e4ae1ec, 0x894085e2edb2d819};
};

template <class Target, class Constants>
class Lsh {
 public:
  using L = Lanes<Target, typename Constants::Word>;
  using Vector = typename L::Vector;
  using State = typename L::template Words<16>;
  using Block = typename L::template Words<32>;
  static constexpr uint8_t kPadding = 0x80;
  static constexpr size_t kTrailerBytes = 0;

  static State Start() {
    State state;
    Unrolled<16>([&]<size_t l> { state[l] = L::Broadcast(Constants::kInitialState[l]); });
    return state;
  }

  // Expands the message in place, which destroys `block`.
  [[gnu::noinline, gnu::flatten]] static void Compress(State& state, Block& block) {
    State t = state;
    State spare;
    Messages m = {&block[16], &block[0], &block[0]};
    if constexpr (kInPlace) {
      for (size_t j = 0; j < Constants::kSteps; j += 2) {
        Step<0>(t, m, kStepConstants[j]);
        Step<1>(t, {m.current, m.other, m.other}, kStepConstants[j + 1]);
      }
    } else {
      Step<0, false>(t, m, kStepConstants[0]);
      m = {&block[0], &block[16], &spare[0]};
      for (size_t j = 1;; j += 2) {
        Step<1>(t, m, kStepConstants[j]);
        m = {m.current, m.next, m.other};
        if (j + 1 == Constants::kSteps) {
          break;
        }
        Step<0>(t, m, kStepConstants[j + 1]);
        m = {m.current, m.next, m.other};
      }
    }
    Unrolled<16>([&]<size_t l> { state[l] = t[l] ^ m.current[l]; });
  }

  static void Trail(Block& /*block*/, uint64_t /*length*/) {}

  template <size_t kBytes>
  static typename L::template Text<kBytes> Output(const State& state) {
    typename L::template Words<8> digest;
    Unrolled<8>([&]<size_t l> { digest[l] = state[l] ^ state[l + 8]; });
    return digest;
  }

 private:
  using StepConstants = std::array<typename L::Word, 8>;

  static constexpr std::array<size_t, 16> kTau = {3,  2,  0, 1, 7,  4,  5,  6,
                                                  11, 10, 8, 9, 15, 12, 13, 14};
  static constexpr std::array<size_t, 16> kSigma = {6, 4, 5, 7, 12, 15, 14, 13,
                                                    2, 0, 1, 3, 8,  11, 10, 9};
  static constexpr auto kStepConstants = [] {
    std::array<StepConstants, Constants::kSteps> table = {Constants::kFirstStepConstants};
    for (size_t j = 1; j < table.size(); ++j) {
      for (size_t l = 0; l < 8; ++l) {
        table[j][l] = table[j - 1][l] + std::rotl(table[j - 1][l], 8);
      }
    }
    return table;
  }();

  // The message is expanded in one of two ways. With 32 registers, M(j + 2) replaces M(j), four
  // words at a time. With fewer, three buffers take turns, one word at a time. Each is 7% to 10%
  // faster where it is used.
  static constexpr bool kInPlace = Target::kVectorBytes == 64;
  static constexpr size_t kRun = kInPlace ? 4 : 1;

  // A step adds `current` to the state, and makes `next` from it and `other`. In place, `other` is
  // the message after `current`; otherwise it is the one before.
  struct Messages {
    Vector *other, *current, *next;
  };

  template <size_t kFirst, bool kExpands>
  static void AddMessage(State& t, Messages m) {
    typename L::template Words<kRun> words;
    Unrolled<kRun>([&]<size_t i> { t[kFirst + i] ^= words[i] = m.current[kFirst + i]; });
    Unrolled<kExpands ? kRun : 0>([&]<size_t i> {
      constexpr size_t l = kFirst + i;
      m.next[l] = kInPlace ? m.other[l] + words[kTau[l] % kRun] : words[i] + m.other[kTau[l]];
    });
  }

  template <size_t kParity, bool kExpands = true>
  static void Step(State& t, Messages m, const StepConstants& constants) {
    State mixed;
    Unrolled<8>([&]<size_t l> {
      if constexpr (l % kRun == 0) {
        AddMessage<l, kExpands>(t, m);
        AddMessage<l + 8, kExpands>(t, m);
      }
      const Vector x =
          L::template RotateLeft<Constants::kAlpha[kParity]>(t[l] + t[l + 8]) ^ constants[l];
      const Vector y = L::template RotateLeft<Constants::kBeta[kParity]>(x + t[l + 8]);
      mixed[l] = x + y;
      mixed[l + 8] = L::template RotateLeft<Constants::kGamma[l]>(y);
    });
    Unrolled<16>([&]<size_t l> { t[l] = mixed[kSigma[l]]; });
    if constexpr (kInPlace) {
      asm volatile(
          "" ::
              : "memory");  // Keeps the message in memory, and the registers for the state.
    }
  }
};

template <class Target>
using Lsh256 = Lsh<Target, Lsh256Constants>;
template <class Target>
using Lsh512 = Lsh<Target, Lsh512Constants>;

}  // namespace leafsign
