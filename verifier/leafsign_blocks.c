// Cuts the input of either built-in hash into blocks.
#include "leafsign_internal.h"

#ifndef LEAFSIGN_SHA256_HEADER

void leafsign_hash_update(leafsign_hash* hash, const uint8_t* bytes, size_t size) {
  size_t used = (size_t)hash->length % LEAFSIGN_BLOCK_SIZE;
  hash->length += size;
  while (size >= LEAFSIGN_BLOCK_SIZE - used) {
    const size_t room = LEAFSIGN_BLOCK_SIZE - used;
    if (used > 0) {
      memcpy(hash->block + used, bytes, room);
    }
    leafsign_compress(hash->state, used > 0 ? hash->block : bytes);
    bytes += room;
    size -= room;
    used = 0;
  }
  if (size > 0) {
    memcpy(hash->block + used, bytes, size);
  }
}

#endif
