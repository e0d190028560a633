// What both x86 targets take from the AES, SSSE3 and SHA instructions.
#pragma once

#include <immintrin.h>

#include "crypto/hash/lanes.h"
#include "crypto/x86/sha256.h"

namespace leafsign {

template <class Target>
struct X86Primitives {
  static constexpr bool kShufflesBytes = true;

  // Reads all 16 rows of the table, and in each keeps the bytes whose high digit selects it.
  static QuadBytes Substitute(QuadBytes x, const uint8_t* table) {
    __m128i result = _mm_setzero_si128();
    for (size_t row = 0; row < 16; ++row, x -= 16) {
      const __m128i index = _mm_adds_epu8(reinterpret_cast<__m128i>(x), _mm_set1_epi8(0x70));
      result |=
          _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table) + row), index);
    }
    return reinterpret_cast<QuadBytes>(result);
  }

  // One AES round on each of eight blocks. Block i takes key i % kKeys.
  template <size_t kKeys>
  static void AesRound(Quad* blocks, const Quad* keys) {
    Unrolled<8>([&]<size_t i> {
      blocks[i] = reinterpret_cast<Quad>(_mm_aesenc_si128(
          reinterpret_cast<__m128i>(blocks[i]), reinterpret_cast<__m128i>(keys[i % kKeys])));
    });
  }

  static bool HasSha256() { return CpuHasSha256(); }

  template <size_t kCount>
  static void Sha256Blocks(Quad* quads) {
    _mm256_zeroupper();  // The SHA instructions have no AVX encoding, and mixing the two is slow.
    kCount == 1 ? Sha256OneBlock(quads) : Sha256EightBlocks(quads);
  }
};

}  // namespace leafsign
