// What the verifier's files share.
#ifndef LEAFSIGN_INTERNAL_H
#define LEAFSIGN_INTERNAL_H

#include "leafsign_verify.h"

// A freestanding compiler need not have <string.h>.
void* memcpy(void* to, const void* from, size_t size);
int memcmp(const void* a, const void* b, size_t size);

// Room for a hash value, of which a scheme uses the first n bytes.
#define HASH_SIZE 32
// Room for a digest and its Winternitz checksum.
#define DIGITS_SIZE (HASH_SIZE + 2)

// Each scheme has these two. The first checks every length, fills in the verifier and hashes what
// comes before the message. The second takes that hash's digest.
bool leafsign_scheme_begin(leafsign_verifier* verifier, const uint8_t* signature, size_t size);
bool leafsign_scheme_check(const leafsign_verifier* verifier, uint8_t digits[DIGITS_SIZE]);

// Each built-in hash has this.
void leafsign_compress(uint32_t* state, const uint8_t* block);

static inline uint32_t load_be32(const uint8_t* bytes) {
  return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline void store_be32(uint8_t* bytes, uint32_t word) {
  bytes[0] = (uint8_t)(word >> 24);
  bytes[1] = (uint8_t)(word >> 16);
  bytes[2] = (uint8_t)(word >> 8);
  bytes[3] = (uint8_t)word;
}

static inline uint32_t rotate_left(uint32_t word, unsigned bits) {
  return word << bits | word >> (-bits & 31);
}

#endif
