// The part of a boot loader that decides whether to start an image.
#include "board.h"
#include "firmware_key.h"

// Outside the stack. Where flash is mapped into memory, neither buffer is needed.
static uint8_t signature[leafsign_signature_size_firmware + 1];  // One more shows a longer file.
static uint8_t piece[1024];

static size_t read_whole(const char* suffix, uint8_t* buffer, size_t room) {
  return board_read(board_open(suffix), buffer, room);
}

bool image_is_authentic(void) {
  const leafsign_key* const key = &leafsign_key_firmware;
  uint8_t counter[LEAFSIGN_COUNTER_SIZE + 1];
  if (key->rapid && read_whole(".counter", counter, sizeof counter) != LEAFSIGN_COUNTER_SIZE) {
    return false;
  }
  leafsign_verifier verifier;
  leafsign_begin(&verifier, key, signature, read_whole(".sig", signature, sizeof signature));
  const int image = board_open("");
  for (size_t size; (size = board_read(image, piece, sizeof piece)) > 0;) {
    leafsign_update(&verifier, piece, size);
  }
  return leafsign_finish(&verifier, key->rapid ? counter : NULL);
}
