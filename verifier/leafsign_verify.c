#include "leafsign_internal.h"

void leafsign_begin(leafsign_verifier* verifier, const leafsign_key* key, const uint8_t* signature,
                    size_t signature_size) {
  verifier->key = key;
  if (!leafsign_scheme_begin(verifier, signature, signature_size)) {
    verifier->key = NULL;
  }
}

void leafsign_update(leafsign_verifier* verifier, const uint8_t* piece, size_t size) {
  if (verifier->key != NULL && size > 0) {
    leafsign_hash_update(&verifier->hash, piece, size);
  }
}

bool leafsign_finish(leafsign_verifier* verifier, const uint8_t* counter) {
  if (verifier->key == NULL) {
    return false;
  }
  if (counter != NULL) {
    leafsign_hash_update(&verifier->hash, counter, LEAFSIGN_COUNTER_SIZE);
  }
  uint8_t digits[DIGITS_SIZE];
  leafsign_hash_finish(&verifier->hash, digits);
  // Otherwise an image's last bytes could pass for a counter, or a counter for its last bytes.
  const bool valid =
      verifier->key->rapid == (counter != NULL) && leafsign_scheme_check(verifier, digits);
  verifier->key = NULL;
  return valid;
}
