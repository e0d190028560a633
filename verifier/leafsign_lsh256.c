// LSH-256 (KS X 3262).
#include "leafsign_internal.h"

#if LEAFSIGN_SCHEME == LEAFSIGN_XMSS_LSH256

#define STEPS 26

static const uint32_t initial_state[16] = {
    0x46a10f1f, 0xfddce486, 0xb41443a8, 0x198e6b9d, 0x3304388d, 0xb0f5a3c7, 0xb36061c4, 0x7adbd553,
    0x105d5378, 0x2f74de54, 0x5c2f2d95, 0xf2553fbe, 0x8051357a, 0x138668c8, 0x47aa4484, 0xe01afb41};

static const uint32_t first_step_constants[8] = {0x917caf90, 0x6c1b10a2, 0x6f352943, 0xcf778243,
                                                 0x2ceb7472, 0x29e96ff2, 0x8a9ba428, 0x2eeb2642};

// Mixes words l and l + 8 of `in`, and puts them where the permutation sigma takes them.
#define MIX(l, gamma, left, right)                                              \
  do {                                                                          \
    const uint32_t constant = constants[l];                                     \
    uint32_t y = in[(l) + 8] ^ message[(l) + 8];                                \
    const uint32_t x = rotate_left((in[l] ^ message[l]) + y, alpha) ^ constant; \
    y = rotate_left(x + y, beta);                                               \
    out[left] = x + y;                                                          \
    out[right] = rotate_left(y, gamma);                                         \
    constants[l] = constant + rotate_left(constant, 8);                         \
  } while (false)

static void step(const uint32_t* in, uint32_t* out, const uint32_t* message, uint32_t* constants,
                 unsigned alpha, unsigned beta) {
  MIX(0, 0, 9, 12);
  MIX(1, 8, 10, 15);
  MIX(2, 16, 8, 14);
  MIX(3, 24, 11, 13);
  MIX(4, 24, 1, 4);
  MIX(5, 16, 2, 7);
  MIX(6, 8, 0, 6);
  MIX(7, 0, 3, 5);
}

// Makes four words of M(j), in place of those of M(j - 2), which the permutation tau reorders.
#define EXPAND(l, tau0, tau1, tau2, tau3)                                                  \
  do {                                                                                     \
    const uint32_t w0 = older[tau0], w1 = older[tau1], w2 = older[tau2], w3 = older[tau3]; \
    older[l] = newer[l] + w0;                                                              \
    older[(l) + 1] = newer[(l) + 1] + w1;                                                  \
    older[(l) + 2] = newer[(l) + 2] + w2;                                                  \
    older[(l) + 3] = newer[(l) + 3] + w3;                                                  \
  } while (false)

static void expand(uint32_t* older, const uint32_t* newer) {
  EXPAND(0, 3, 2, 0, 1);
  EXPAND(4, 7, 4, 5, 6);
  EXPAND(8, 11, 10, 8, 9);
  EXPAND(12, 15, 12, 13, 14);
}

void leafsign_compress(uint32_t* state, const uint8_t* block) {
  uint32_t messages[32];
  for (size_t l = 0; l < 32; ++l, block += 4) {
    messages[l] =
        (uint32_t)block[3] << 24 | (uint32_t)block[2] << 16 | (uint32_t)block[1] << 8 | block[0];
  }
  uint32_t* const even = messages;
  uint32_t* const odd = messages + 16;
  uint32_t constants[8];
  memcpy(constants, first_step_constants, sizeof constants);
  for (size_t j = 0; j < STEPS; j += 2) {
    uint32_t between[16];
    step(state, between, even, constants, 29, 1);
    step(between, state, odd, constants, 5, 17);
    expand(even, odd);
    expand(odd, even);
  }
  for (size_t l = 0; l < 16; ++l) {
    state[l] ^= even[l];
  }
}

void leafsign_hash_start(leafsign_hash* hash) {
  hash->length = 0;
  memcpy(hash->state, initial_state, sizeof initial_state);
}

void leafsign_hash_finish(leafsign_hash* hash, uint8_t digest[32]) {
  static const uint8_t padding[LEAFSIGN_BLOCK_SIZE] = {0x80};
  leafsign_hash_update(hash, padding,
                       LEAFSIGN_BLOCK_SIZE - (size_t)hash->length % LEAFSIGN_BLOCK_SIZE);
  for (size_t i = 0; i < 32; ++i) {
    digest[i] = (uint8_t)((hash->state[i / 4] ^ hash->state[i / 4 + 8]) >> 8 * (i % 4));
  }
}

#endif
