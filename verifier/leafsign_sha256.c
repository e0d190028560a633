// SHA-256 (FIPS 180-4).
#include "leafsign_internal.h"

#if LEAFSIGN_SCHEME != LEAFSIGN_XMSS_LSH256 && !defined(LEAFSIGN_SHA256_HEADER)

static const uint32_t initial_state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                          0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

// Macros, since a build for size would not inline functions. Nested like this, each rotation is
// free on Arm as part of the operation that follows it.
#define ROTATE(x, bits) ((x) >> (bits) | (x) << (32 - (bits)))
#define BIG_SIGMA(x, a, b, c) ROTATE((x) ^ ROTATE(x, (b) - (a)) ^ ROTATE(x, (c) - (a)), a)
#define SMALL_SIGMA(x, a, b, shift) (ROTATE(x, a) ^ ROTATE(x, b) ^ (x) >> (shift))

// The eight working variables change their roles, instead of being moved.
#define ROUND(a, b, c, d, e, f, g, h, i)                                                    \
  (h) += round_constants[i] + w[i] + ((((f) ^ (g)) & (e)) ^ (g)) + BIG_SIGMA(e, 6, 11, 25); \
  (d) += (h);                                                                               \
  (h) += ((((a) ^ (b)) & ((b) ^ (c))) ^ (b)) + BIG_SIGMA(a, 2, 13, 22)

void leafsign_compress(uint32_t* state, const uint8_t* block) {
  uint32_t w[64];
  for (size_t i = 0; i < 16; ++i) {
    w[i] = load_be32(block + 4 * i);
  }
  for (uint32_t* next = w + 16; next < w + 64; ++next) {
    *next =
        SMALL_SIGMA(next[-2], 17, 19, 10) + next[-7] + SMALL_SIGMA(next[-15], 7, 18, 3) + next[-16];
  }
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
  for (size_t i = 0; i < 64; i += 8) {
    ROUND(a, b, c, d, e, f, g, h, i);
    ROUND(h, a, b, c, d, e, f, g, i + 1);
    ROUND(g, h, a, b, c, d, e, f, i + 2);
    ROUND(f, g, h, a, b, c, d, e, i + 3);
    ROUND(e, f, g, h, a, b, c, d, i + 4);
    ROUND(d, e, f, g, h, a, b, c, i + 5);
    ROUND(c, d, e, f, g, h, a, b, i + 6);
    ROUND(b, c, d, e, f, g, h, a, i + 7);
  }
  state[0] += a;
  state[1] += b;
  state[2] += c;
  state[3] += d;
  state[4] += e;
  state[5] += f;
  state[6] += g;
  state[7] += h;
}

void leafsign_hash_start(leafsign_hash* hash) {
  hash->length = 0;
  memcpy(hash->state, initial_state, sizeof initial_state);
}

void leafsign_hash_finish(leafsign_hash* hash, uint8_t digest[32]) {
  static const uint8_t padding[LEAFSIGN_BLOCK_SIZE] = {0x80};
  const uint64_t length = hash->length;
  leafsign_hash_update(hash, padding, 1 + (55 - (size_t)length) % LEAFSIGN_BLOCK_SIZE);
  store_be32(hash->block + 56, (uint32_t)(length >> 29));
  store_be32(hash->block + 60, (uint32_t)length << 3);
  leafsign_compress(hash->state, hash->block);
  for (size_t i = 0; i < 8; ++i) {
    store_be32(digest + 4 * i, hash->state[i]);
  }
}

#endif
