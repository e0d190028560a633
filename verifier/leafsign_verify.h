// Verifies a hash-based signature on a firmware image. This is freestanding C99: it has no heap, no
// recursion and no writable globals, and calls only memcpy and memcmp.
//
// Compile every .c file in this folder, and the code that calls them, with the same settings:
//   LEAFSIGN_SCHEME         one of the three below
//   LEAFSIGN_SHA256_HEADER  optional: a header with your own SHA-256; see leafsign_hash.h
//   LEAFSIGN_KEEP_STATE     optional: 0 if that SHA-256's state cannot be copied
#ifndef LEAFSIGN_VERIFY_H
#define LEAFSIGN_VERIFY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LEAFSIGN_XMSS_SHA256 1  // XMSS-SHA2 and XMSSMT-SHA2, at 256 and 192 bits.
#define LEAFSIGN_XMSS_LSH256 2  // K-XMSS-LSH and K-XMSSMT-LSH, at 256 bits.
#define LEAFSIGN_LMS_SHA256 3   // LMS-SHA256 and HSS-SHA256, with any mix of those on the levels.

#if !defined(LEAFSIGN_SCHEME) || LEAFSIGN_SCHEME < 1 || LEAFSIGN_SCHEME > 3
#error "define LEAFSIGN_SCHEME as LEAFSIGN_XMSS_SHA256, LEAFSIGN_XMSS_LSH256 or LEAFSIGN_LMS_SHA256"
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "leafsign_hash.h"

#define LEAFSIGN_COUNTER_SIZE 8

// `leafsign key public NAME --format c` writes one.
typedef struct {
  const uint8_t* bytes;  // The raw public key.
  size_t size;
  bool multi_tree;  // XMSS^MT or HSS, whose raw keys do not say so.
  bool rapid;       // Each of its signatures comes with a counter.
} leafsign_key;

// The members are private.
typedef struct {
  leafsign_hash hash;
  const leafsign_key* key;   // Null once the verdict can only be false.
  const uint8_t* tree_key;   // The key, without its codes, that the rest of the signature leads to.
  const uint8_t* signature;  // That rest.
  struct leafsign_shape {
    uint8_t n, tree_height, layers, log_digit_bits;
  } shape;
} leafsign_verifier;

// The key and the signature must stay in place, unchanged, until leafsign_finish returns.
void leafsign_begin(leafsign_verifier* verifier, const leafsign_key* key, const uint8_t* signature,
                    size_t signature_size);

// Takes the image in pieces of any size.
void leafsign_update(leafsign_verifier* verifier, const uint8_t* piece, size_t size);

// Whether the signature is valid. `counter` is LEAFSIGN_COUNTER_SIZE bytes for a rapid key, and
// null for any other. Anything malformed is false.
bool leafsign_finish(leafsign_verifier* verifier, const uint8_t* counter);

#ifdef __cplusplus
}
#endif

#endif
