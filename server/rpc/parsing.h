// From a request's bytes to its message, in bounded memory.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include "common/status.h"

namespace leafsign {

// Empties `bytes`, and returns about how much memory `request` takes. Two bytes can make an item of
// a hundred, so that is worked out first, and too much is refused.
StatusOr<size_t> Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& request);

// A field that this release does not know might change what the caller means to have signed.
Status CheckKnownFields(const google::protobuf::Message& request);

}  // namespace leafsign
