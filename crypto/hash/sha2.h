// SHA-256 and SHA-512 (FIPS 180-4), with one hash call in each lane.
#pragma once

#include "crypto/hash/lanes.h"
#include "crypto/hash/sha2_constants.h"

namespace leafsign {

// For each sigma function, its three amounts. In the last two, the third is a shift.
struct Sha256Shape {
  using Word = uint32_t;
  static constexpr size_t kRounds = 64;
  static constexpr std::array<std::array<unsigned, 3>, 4> kSigmas = {
      {{2, 13, 22}, {6, 11, 25}, {7, 18, 3}, {17, 19, 10}}};
};

struct Sha512Shape {
  using Word = uint64_t;
  static constexpr size_t kRounds = 80;
  static constexpr std::array<std::array<unsigned, 3>, 4> kSigmas = {
      {{28, 34, 39}, {14, 18, 41}, {1, 8, 7}, {19, 61, 6}}};
};

template <class Target, class Shape>
class Sha2 {
 public:
  using Word = typename Shape::Word;
  using L = Lanes<Target, Word>;
  using State = typename L::template Words<8>;
  using Block = typename L::template Words<16>;
  static constexpr uint8_t kPadding = 0x80;
  static constexpr size_t kTrailerBytes = 2 * sizeof(Word);

  static State Start() {
    State state;
    Unrolled<8>([&]<size_t i> { state[i] = L::Broadcast(kStart[i]); });
    return state;
  }

  static void Compress(State& state, const Block& block) {
    // SHA instructions beat vectors of up to eight lanes.
    if constexpr (std::is_same_v<Shape, Sha256Shape> && Target::kVectorBytes <= 32 &&
                  requires { Target::HasSha256(); }) {
      if (L::kCount == 1 || Target::HasSha256()) {
        return CompressWithInstructions(state, block);
      }
    }
    CompressInLanes(state, block);
  }

  static void Trail(Block& block, uint64_t length) {
    block[14] = L::SwapBytes(L::Broadcast(static_cast<Word>(length >> (8 * sizeof(Word) - 3))));
    block[15] = L::SwapBytes(L::Broadcast(static_cast<Word>(length << 3)));
  }

  template <size_t kBytes>
  static auto Output(const State& state) {
    typename L::template Text<kBytes> digest;
    Unrolled<kBytes / sizeof(Word)>([&]<size_t i> { digest[i] = L::SwapBytes(state[i]); });
    return digest;
  }

 private:
  using Vector = typename L::Vector;
  static constexpr auto kStart = UpperParts<Word>(kSha512Start);
  static constexpr auto kConstants = UpperParts<Word>(kSha512RoundConstants);

  template <size_t kWhich>
  static Vector Sigma(Vector x) {
    constexpr auto kAmounts = Shape::kSigmas[kWhich];
    const Vector first = L::template RotateRight<kAmounts[0]>(x);
    const Vector second = L::template RotateRight<kAmounts[1]>(x);
    const Vector third = kWhich < 2 ? L::template RotateRight<kAmounts[2]>(x) : x >> kAmounts[2];
    return first ^ second ^ third;
  }

  // The eight working variables rotate through `v`, instead of being moved.
  template <size_t kRound>
  static void Round(State& v, Vector scheduled) {
    const auto at = [&](size_t name) -> Vector& { return v[(name + 16 - kRound) % 8]; };
    const Vector a = at(0);
    const Vector e = at(4);
    const Vector choice = ((at(5) ^ at(6)) & e) ^ at(6);
    const Vector majority = ((a ^ at(1)) & (at(1) ^ at(2))) ^ at(1);
    if constexpr (Target::kVectorBytes == 64) {
      // Here a round waits on the one before, not on free units. So the terms that come last are
      // added last, at the price of one more operation.
      const Vector d = at(3);
      const Vector early = Target::Pinned(d + Target::Pinned(at(7) + scheduled));
      at(3) = Target::Pinned(early + choice) + Sigma<1>(e);
      at(7) = Target::Pinned(Target::Pinned(at(3) - d) + majority) + Sigma<0>(a);
    } else {
      const Vector t1 = at(7) + scheduled + choice + Sigma<1>(e);
      at(3) += t1;
      at(7) = t1 + majority + Sigma<0>(a);
    }
  }

  [[gnu::noinline, gnu::flatten]] static void CompressInLanes(State& state, const Block& block) {
    State v = state;
    Block w;
    Unrolled<16>([&]<size_t i> { w[i] = L::SwapBytes(block[i]); });
    for (size_t first = 0; first < Shape::kRounds - 16; first += 16) {
      Unrolled<16>([&]<size_t i> {
        Round<i>(v, w[i] + kConstants[first + i]);
        w[i] += Sigma<2>(w[(i + 1) % 16]) + w[(i + 9) % 16] + Sigma<3>(w[(i + 14) % 16]);
      });
    }
    Unrolled<16>([&]<size_t i> { Round<i>(v, w[i] + kConstants[Shape::kRounds - 16 + i]); });
    Unrolled<8>([&]<size_t i> { state[i] += v[i]; });
  }

  [[gnu::noinline, gnu::flatten]] static void CompressWithInstructions(State& s,
                                                                       const Block& block) {
    constexpr size_t kCount = L::kCount;
    Quad quads[6 * kCount];
    L::ToQuads(s[5], s[4], s[1], s[0], &quads[0]);
    L::ToQuads(s[7], s[6], s[3], s[2], &quads[kCount]);
    Unrolled<4>([&]<size_t i> {
      L::ToQuads(block[4 * i], block[4 * i + 1], block[4 * i + 2], block[4 * i + 3],
                 &quads[(2 + i) * kCount]);
    });
    Target::template Sha256Blocks<kCount>(quads);
    const auto feba = L::FromQuads(&quads[0]);
    const auto hgdc = L::FromQuads(&quads[kCount]);
    s = {{feba[3], feba[2], hgdc[3], hgdc[2], feba[1], feba[0], hgdc[1], hgdc[0]}};
  }
};

template <class Target>
using Sha256 = Sha2<Target, Sha256Shape>;
template <class Target>
using Sha512 = Sha2<Target, Sha512Shape>;

}  // namespace leafsign
