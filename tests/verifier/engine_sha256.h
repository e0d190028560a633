// Stands in for SHA-256 hardware that has only ENGINES states, which cannot be copied.
#ifndef ENGINE_SHA256_H
#define ENGINE_SHA256_H

#include <openssl/evp.h>
#include <stdlib.h>

typedef struct leafsign_hash {
  EVP_MD_CTX* engine;
  const struct leafsign_hash* owner;
} leafsign_hash;

// The build joins the verifier's files into one, so there is one of these.
static int busy_engines = 0;

static inline void leafsign_hash_start(leafsign_hash* hash) {
  static EVP_MD* sha256 = NULL;
  sha256 = sha256 != NULL ? sha256 : EVP_MD_fetch(NULL, "SHA256", NULL);
  hash->engine = EVP_MD_CTX_new();
  hash->owner = hash;
  if (++busy_engines > ENGINES || EVP_DigestInit_ex(hash->engine, sha256, NULL) != 1) {
    abort();
  }
}

static inline void leafsign_hash_update(leafsign_hash* hash, const uint8_t* bytes, size_t size) {
  if (hash->owner != hash || EVP_DigestUpdate(hash->engine, bytes, size) != 1) {
    abort();
  }
}

static inline void leafsign_hash_finish(leafsign_hash* hash, uint8_t digest[32]) {
  if (hash->owner != hash || EVP_DigestFinal_ex(hash->engine, digest, NULL) != 1) {
    abort();
  }
  EVP_MD_CTX_free(hash->engine);
  --busy_engines;
}

#endif
