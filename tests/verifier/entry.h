// One call into each build of the C verifier, whose own types differ from build to build.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const uint8_t *key, *signature, *message, *counter;
  size_t key_size, signature_size, message_size, piece_size;
  bool multi_tree, rapid;
} c_request;

typedef bool c_verifier(const c_request* request);
c_verifier c_xmss_sha256, c_xmss_lsh256, c_lms_sha256, c_xmss_on_engine, c_lms_on_engines;

#ifdef __cplusplus
}
#endif
