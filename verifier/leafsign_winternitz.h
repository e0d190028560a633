// The digits that a one-time signature signs: RFC 8554 section 4.4, and RFC 8391 algorithm 5.
#ifndef LEAFSIGN_WINTERNITZ_H
#define LEAFSIGN_WINTERNITZ_H

#include "leafsign_internal.h"

typedef struct leafsign_shape shape;

static inline unsigned digit_bits(const shape* s) { return 1U << s->log_digit_bits; }

static inline unsigned last_step(const shape* s) { return (1U << digit_bits(s)) - 1; }

static inline unsigned digest_digits(const shape* s) { return 8U * s->n >> s->log_digit_bits; }

static inline unsigned checksum_digits(const shape* s) {
  unsigned digits = 0;
  for (unsigned largest = digest_digits(s) * last_step(s); largest > 0; largest >>= digit_bits(s)) {
    ++digits;
  }
  return digits;
}

static inline unsigned chains(const shape* s) { return digest_digits(s) + checksum_digits(s); }

// The bytes of a one-time signature and its authentication path.
static inline size_t tree_signature_size(const shape* s) {
  return (size_t)s->n * (chains(s) + s->tree_height);
}

static inline unsigned digit(const shape* s, const uint8_t* digits, unsigned i) {
  const unsigned bit = i << s->log_digit_bits;
  return (unsigned)digits[bit / 8] >> (8 - digit_bits(s) - bit % 8) & last_step(s);
}

static inline void append_checksum(const shape* s, uint8_t digits[DIGITS_SIZE]) {
  unsigned checksum = 0;
  for (unsigned i = 0; i < digest_digits(s); ++i) {
    checksum += last_step(s) - digit(s, digits, i);
  }
  checksum <<= 16 - checksum_digits(s) * digit_bits(s);
  digits[s->n] = (uint8_t)(checksum >> 8);
  digits[s->n + 1] = (uint8_t)checksum;
}

#endif
