// XMSS^MT (RFC 8391, SP 800-208), of which XMSS is the case with one layer.
#include "leafsign_winternitz.h"

#if LEAFSIGN_SCHEME != LEAFSIGN_LMS_SHA256

#ifndef LEAFSIGN_KEEP_STATE
#define LEAFSIGN_KEEP_STATE 1
#endif

#define CODE_SIZE 4
#define LTREE_HEIGHT 7  // Of 67 chains.

// What starts the input of each function: section 5.1.
enum { DOMAIN_F, DOMAIN_H, DOMAIN_MESSAGE, DOMAIN_PRF };
// The words of an address, and its types: section 2.5.
enum { LAYER, TREE_HIGH, TREE_LOW, TYPE, KEY_PAIR, ROW, COLUMN, KEY_AND_MASK };
enum { TYPE_CHAIN, TYPE_LTREE, TYPE_TREE };

typedef struct {
  size_t n;
  const uint8_t* seed;
  uint8_t address[32];
#if LEAFSIGN_KEEP_STATE
  leafsign_hash prf;  // After the domain and the seed, which at n = 32 fill a block of SHA-256.
#endif
} context;

// In the order of their codes: three of XMSS, then eight of XMSS^MT.
static const struct {
  uint8_t tree_height, layers;
} shapes[11] = {{10, 1}, {16, 1}, {20, 1}, {10, 2}, {5, 4}, {20, 2},
                {10, 4}, {5, 8},  {20, 3}, {10, 6}, {5, 12}};

static bool find_shape(uint32_t code, bool multi_tree, shape* s) {
  const uint32_t first = multi_tree ? 3 : 0;
  const uint32_t count = multi_tree ? 8 : 3;
  for (uint32_t i = 0; i < count; ++i) {
    s->tree_height = shapes[first + i].tree_height;
    s->layers = shapes[first + i].layers;
    s->log_digit_bits = 2;
#if LEAFSIGN_SCHEME == LEAFSIGN_XMSS_LSH256
    s->n = 32;
    if (code == (0xF0010000 | (uint32_t)s->tree_height * s->layers << 8 | s->layers)) {
      return true;
    }
#else
    const bool truncated = code == 1 + 4 * count + i;  // SHA-256/192 is the fifth hash.
    s->n = truncated ? 24 : 32;
    if (truncated || code == 1 + i) {
      return true;
    }
#endif
  }
  return false;
}

static size_t index_size(const shape* s) {
  return s->layers == 1 ? 4 : ((size_t)s->tree_height * s->layers + 7) / 8;
}

static const uint8_t zeros[HASH_SIZE] = {0};

static size_t domain_size(size_t n) { return n == 24 ? 4 : n; }

// Starts Hash(domain || key || ...).
static void start(leafsign_hash* hash, size_t n, uint8_t domain, const uint8_t* key) {
  uint8_t input[2 * HASH_SIZE];
  memcpy(input, zeros, HASH_SIZE);
  input[domain_size(n) - 1] = domain;
  memcpy(input + domain_size(n), key, n);
  leafsign_hash_start(hash);
  leafsign_hash_update(hash, input, domain_size(n) + n);
}

static void set(context* c, size_t word, uint32_t value) {
  store_be32(c->address + 4 * word, value);
}

static void prf(context* c, uint32_t key_and_mask, leafsign_hash* hash, uint8_t output[HASH_SIZE]) {
#if LEAFSIGN_KEEP_STATE
  *hash = c->prf;
#else
  start(hash, c->n, DOMAIN_PRF, c->seed);
#endif
  set(c, KEY_AND_MASK, key_and_mask);
  leafsign_hash_update(hash, c->address, sizeof c->address);
  leafsign_hash_finish(hash, output);
}

// A step of algorithm 2 or, given `right`, algorithm 7. The output may lie over an input.
static void masked_hash(context* c, const uint8_t* left, const uint8_t* right,
                        uint8_t output[HASH_SIZE]) {
  const size_t n = c->n;
  const uint32_t inputs = right == NULL ? 1 : 2;
  leafsign_hash hash;
  uint8_t key[HASH_SIZE];
  uint8_t masked[2 * HASH_SIZE];
  prf(c, 0, &hash, key);
  for (uint32_t which = 0; which < inputs; ++which) {
    const uint8_t* const input = which == 0 ? left : right;
    uint8_t* const mask = masked + which * n;
    prf(c, 1 + which, &hash, mask);
    for (size_t i = 0; i < n; ++i) {
      mask[i] ^= input[i];
    }
  }
  start(&hash, n, right == NULL ? DOMAIN_F : DOMAIN_H, key);
  leafsign_hash_update(&hash, masked, inputs * n);
  leafsign_hash_finish(&hash, output);
}

// Makes the parent of the node with this height and index, and of its sibling.
static void climb(context* c, uint32_t height, uint32_t index, const uint8_t* sibling,
                  uint8_t node[HASH_SIZE]) {
  set(c, ROW, height);
  set(c, COLUMN, index >> 1);
  masked_hash(c, index & 1 ? sibling : node, index & 1 ? node : sibling, node);
}

// Algorithms 6 and 8. Each chain's end goes into the L-tree at once, so that they need no buffer.
static void leaf_from(context* c, const shape* s, const uint8_t* digits, const uint8_t* signature,
                      uint8_t node[HASH_SIZE]) {
  uint8_t waiting[LTREE_HEIGHT][HASH_SIZE];  // At each height, a left node.
  const uint32_t last = chains(s) - 1;
  for (uint32_t chain = 0; chain <= last; ++chain, signature += s->n) {
    memcpy(node, signature, s->n);
    set(c, TYPE, TYPE_CHAIN);
    set(c, ROW, chain);
    for (uint32_t step = digit(s, digits, chain); step < last_step(s); ++step) {
      set(c, COLUMN, step);
      masked_hash(c, node, NULL, node);
    }
    set(c, TYPE, TYPE_LTREE);
    for (uint32_t height = 0; height < LTREE_HEIGHT; ++height) {
      if (chain >> height & 1) {
        climb(c, height, chain >> height, waiting[height], node);
      } else if (chain != last) {  // The last node of a row rises alone.
        memcpy(waiting[height], node, s->n);
        break;
      }
    }
  }
}

bool leafsign_scheme_begin(leafsign_verifier* verifier, const uint8_t* signature, size_t size) {
  const leafsign_key* const key = verifier->key;
  shape* const s = &verifier->shape;
  if (key->size < CODE_SIZE || !find_shape(load_be32(key->bytes), key->multi_tree, s) ||
      key->size != CODE_SIZE + 2U * s->n ||
      size != index_size(s) + s->n + s->layers * tree_signature_size(s)) {
    return false;
  }
  verifier->tree_key = key->bytes + CODE_SIZE;
  verifier->signature = signature;
  // H_msg(r || root || toByte(index, n), M).
  start(&verifier->hash, s->n, DOMAIN_MESSAGE, signature + index_size(s));
  leafsign_hash_update(&verifier->hash, verifier->tree_key, s->n);
  leafsign_hash_update(&verifier->hash, zeros, s->n - index_size(s));
  leafsign_hash_update(&verifier->hash, signature, index_size(s));
  return true;
}

// Algorithms 13 and 17.
bool leafsign_scheme_check(const leafsign_verifier* verifier, uint8_t digits[DIGITS_SIZE]) {
  const shape* const s = &verifier->shape;
  const uint8_t* signature = verifier->signature;
  // In two words, since a small CPU shifts 64 bits with a library call.
  uint32_t high = 0;
  uint32_t low = 0;
  for (size_t i = 0; i < index_size(s); ++i) {
    high = high << 8 | low >> 24;
    low = low << 8 | *signature++;
  }
  signature += s->n;

  context c;
  c.n = s->n;
  c.seed = verifier->tree_key + s->n;
#if LEAFSIGN_KEEP_STATE
  start(&c.prf, c.n, DOMAIN_PRF, c.seed);
#endif
  for (uint32_t layer = 0; layer < s->layers; ++layer) {
    const uint32_t leaf = low & (((uint32_t)1 << s->tree_height) - 1);
    low = high << (32 - s->tree_height) | low >> s->tree_height;
    high >>= s->tree_height;
    set(&c, LAYER, layer);
    set(&c, TREE_HIGH, high);
    set(&c, TREE_LOW, low);
    set(&c, KEY_PAIR, leaf);

    uint8_t node[HASH_SIZE];
    append_checksum(s, digits);
    leaf_from(&c, s, digits, signature, node);
    signature += (size_t)chains(s) * s->n;
    set(&c, TYPE, TYPE_TREE);
    set(&c, KEY_PAIR, 0);
    for (uint32_t height = 0; height < s->tree_height; ++height, signature += s->n) {
      climb(&c, height, leaf >> height, signature, node);
    }
    memcpy(digits, node, s->n);
  }
  return (high | low) == 0 && memcmp(digits, verifier->tree_key, s->n) == 0;
}

#endif
