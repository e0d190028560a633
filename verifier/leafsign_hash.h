// The scheme's hash function. Include leafsign_verify.h, not this.
//
// To use a hardware SHA-256, name a header in LEAFSIGN_SHA256_HEADER that gives the type
// leafsign_hash and the three functions below. They must not return if the hardware fails. Their
// bytes may have any alignment.
//
// XMSS has one hash under way at a time, but copies a leafsign_hash by assignment unless
// LEAFSIGN_KEEP_STATE is 0. LMS copies none, but has two under way.
#ifndef LEAFSIGN_HASH_H
#define LEAFSIGN_HASH_H

#ifdef LEAFSIGN_SHA256_HEADER

#if LEAFSIGN_SCHEME == LEAFSIGN_XMSS_LSH256
#error "this scheme does not use SHA-256"
#endif
#include LEAFSIGN_SHA256_HEADER

#else

#if LEAFSIGN_SCHEME == LEAFSIGN_XMSS_LSH256
#define LEAFSIGN_BLOCK_SIZE 128
#else
#define LEAFSIGN_BLOCK_SIZE 64
#endif

typedef struct {
  uint64_t length;
  uint32_t state[LEAFSIGN_BLOCK_SIZE / 8];
  uint8_t block[LEAFSIGN_BLOCK_SIZE];
} leafsign_hash;

void leafsign_hash_start(leafsign_hash* hash);
void leafsign_hash_update(leafsign_hash* hash, const uint8_t* bytes, size_t size);
void leafsign_hash_finish(leafsign_hash* hash, uint8_t digest[32]);

#endif
#endif
