#include "tests/verifier/entry.h"

#include "verifier/leafsign_verify.h"

bool ENTRY(const c_request* request) {
  const leafsign_key key = {request->key, request->key_size, request->multi_tree, request->rapid};
  leafsign_verifier verifier;
  leafsign_begin(&verifier, &key, request->signature, request->signature_size);
  leafsign_update(&verifier, NULL, 0);
  for (size_t done = 0; done < request->message_size; done += request->piece_size) {
    const size_t left = request->message_size - done;
    leafsign_update(&verifier, request->message + done,
                    left < request->piece_size ? left : request->piece_size);
  }
  const bool valid = leafsign_finish(&verifier, request->counter);
  // A verifier gives one verdict. If it gave another, the wrong answer here would show that.
  return valid != leafsign_finish(&verifier, request->counter);
}
