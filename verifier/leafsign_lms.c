// LMS and HSS (RFC 8554, RFC 9858).
#include "leafsign_winternitz.h"

#if LEAFSIGN_SCHEME == LEAFSIGN_LMS_SHA256

#define WORD_SIZE 4
#define TYPES_SIZE 8  // A public key is these, the identifier and the root.
#define IDENTIFIER_SIZE 16
#define HEAD_SIZE (IDENTIFIER_SIZE + WORD_SIZE + 2)
#define MOST_LEVELS 8

enum { D_PBLC = 0x80, D_MESG, D_LEAF, D_INTR };  // Each is this byte twice.

// What is left of a key or a signature.
typedef struct {
  const uint8_t* bytes;
  size_t size;
} input;

// Null if there are too few.
static const uint8_t* take(input* in, size_t size) {
  if (size > in->size) {
    return NULL;
  }
  in->bytes += size;
  in->size -= size;
  return in->bytes - size;
}

static bool take_word(input* in, uint32_t* word) {
  const uint8_t* const bytes = take(in, WORD_SIZE);
  if (bytes != NULL) {
    *word = load_be32(bytes);
  }
  return bytes != NULL;
}

// Takes an LMS public key, which becomes the one to verify with.
static bool take_key(input* in, leafsign_verifier* verifier) {
  shape* const s = &verifier->shape;
  uint32_t tree_type = 0;
  uint32_t ots_type = 0;
  if (!take_word(in, &tree_type) || !take_word(in, &ots_type)) {
    return false;
  }
  // Five heights and four digit sizes at n = 32, and then the same at n = 24.
  const bool truncated = tree_type >= 10;
  const uint32_t nth_height = tree_type - (truncated ? 10 : 5);
  const uint32_t log_digit_bits = ots_type - (truncated ? 5 : 1);
  if (nth_height >= 5 || log_digit_bits >= 4) {
    return false;
  }
  s->n = truncated ? 24 : 32;
  s->tree_height = (uint8_t)(5 + 5 * nth_height);
  s->log_digit_bits = (uint8_t)log_digit_bits;
  verifier->tree_key = take(in, IDENTIFIER_SIZE + (size_t)s->n);
  return verifier->tree_key != NULL;
}

// An LMS signature is q, a type, C, the chains, a type and the path.
static size_t level_size(const shape* s) {
  return WORD_SIZE + TYPES_SIZE + s->n + tree_signature_size(s);
}

// Takes one of that key's types.
static bool take_signature(input* in, leafsign_verifier* verifier) {
  const shape* const s = &verifier->shape;
  const uint8_t* const types = verifier->tree_key - TYPES_SIZE;
  const size_t size = level_size(s);
  const uint8_t* const signature = verifier->signature = take(in, size);
  return signature != NULL && load_be32(signature) >> s->tree_height == 0 &&
         load_be32(signature + WORD_SIZE) == load_be32(types + WORD_SIZE) &&
         load_be32(signature + size - (size_t)s->tree_height * s->n - WORD_SIZE) ==
             load_be32(types);
}

// Starts H(I || u32str(number) || the domain || ...).
static void start(leafsign_hash* hash, const leafsign_verifier* verifier, uint32_t number,
                  uint8_t domain) {
  uint8_t head[HEAD_SIZE];
  memcpy(head, verifier->tree_key, IDENTIFIER_SIZE);
  store_be32(head + IDENTIFIER_SIZE, number);
  head[HEAD_SIZE - 2] = head[HEAD_SIZE - 1] = domain;
  leafsign_hash_start(hash);
  leafsign_hash_update(hash, head, sizeof head);
}

static void start_message(leafsign_hash* hash, const leafsign_verifier* verifier) {
  start(hash, verifier, load_be32(verifier->signature), D_MESG);
  leafsign_hash_update(hash, verifier->signature + 2 * WORD_SIZE, verifier->shape.n);
}

// Algorithm 4b. Returns what follows the chains in the signature.
static const uint8_t* hash_chain_ends(const leafsign_verifier* verifier, const uint8_t* digits,
                                      leafsign_hash* ends) {
  const shape* const s = &verifier->shape;
  const uint8_t* signature = verifier->signature + 2 * WORD_SIZE + s->n;
  uint8_t link[HEAD_SIZE + 1 + HASH_SIZE];  // I || q || chain || step || value.
  uint8_t* const value = link + HEAD_SIZE + 1;
  memcpy(link, verifier->tree_key, IDENTIFIER_SIZE);
  memcpy(link + IDENTIFIER_SIZE, verifier->signature, WORD_SIZE);
  for (unsigned chain = 0, count = chains(s); chain < count; ++chain, signature += s->n) {
    link[HEAD_SIZE - 2] = (uint8_t)(chain >> 8);
    link[HEAD_SIZE - 1] = (uint8_t)chain;
    memcpy(value, signature, s->n);
    for (unsigned step = digit(s, digits, chain); step < last_step(s); ++step) {
      leafsign_hash hash;
      link[HEAD_SIZE] = (uint8_t)step;
      leafsign_hash_start(&hash);
      leafsign_hash_update(&hash, link, HEAD_SIZE + 1 + (size_t)s->n);
      leafsign_hash_finish(&hash, value);
    }
    leafsign_hash_update(ends, value, s->n);
  }
  return signature;
}

// Algorithm 6a.
bool leafsign_scheme_check(const leafsign_verifier* verifier, uint8_t digits[DIGITS_SIZE]) {
  const shape* const s = &verifier->shape;
  const uint32_t leaf = load_be32(verifier->signature);
  leafsign_hash hash;
  uint8_t node[HASH_SIZE];
  append_checksum(s, digits);
  start(&hash, verifier, leaf, D_PBLC);
  const uint8_t* sibling = hash_chain_ends(verifier, digits, &hash) + WORD_SIZE;
  leafsign_hash_finish(&hash, node);

  uint32_t number = ((uint32_t)1 << s->tree_height) + leaf;
  start(&hash, verifier, number, D_LEAF);
  leafsign_hash_update(&hash, node, s->n);
  leafsign_hash_finish(&hash, node);
  for (unsigned height = 0; height < s->tree_height; ++height, number >>= 1, sibling += s->n) {
    start(&hash, verifier, number >> 1, D_INTR);
    leafsign_hash_update(&hash, number & 1 ? sibling : node, s->n);
    leafsign_hash_update(&hash, number & 1 ? node : sibling, s->n);
    leafsign_hash_finish(&hash, node);
  }
  return memcmp(node, verifier->tree_key + IDENTIFIER_SIZE, s->n) == 0;
}

// Takes one level's signature on the key of the level below, and that key.
static bool descend(input* in, leafsign_verifier* verifier) {
  if (!take_signature(in, verifier)) {
    return false;
  }
  const leafsign_verifier parent = *verifier;
  const uint8_t* const child_key = in->bytes;
  if (!take_key(in, verifier)) {
    return false;
  }
  uint8_t digits[DIGITS_SIZE];
  start_message(&verifier->hash, &parent);
  leafsign_hash_update(&verifier->hash, child_key, (size_t)(in->bytes - child_key));
  leafsign_hash_finish(&verifier->hash, digits);
  return leafsign_scheme_check(&parent, digits);
}

// Section 6.3. The upper levels do not depend on the image, so they are verified here.
bool leafsign_scheme_begin(leafsign_verifier* verifier, const uint8_t* signature, size_t size) {
  input key = {verifier->key->bytes, verifier->key->size};
  input in = {signature, size};
  uint32_t levels = 1;
  uint32_t signed_keys = 0;
  if ((verifier->key->multi_tree && !take_word(&key, &levels)) || !take_key(&key, verifier) ||
      key.size != 0) {
    return false;
  }
  // A signature with one level may come without the count, as LMS has it, or with it, as HSS has.
  if ((size != level_size(&verifier->shape) && !take_word(&in, &signed_keys)) ||
      signed_keys >= MOST_LEVELS || signed_keys + 1 != levels) {
    return false;
  }
  for (; signed_keys > 0; --signed_keys) {
    if (!descend(&in, verifier)) {
      return false;
    }
  }
  if (!take_signature(&in, verifier) || in.size != 0) {
    return false;
  }
  start_message(&verifier->hash, verifier);
  return true;
}

#endif
