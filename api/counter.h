// A rapid signature's counter, as it travels beside the signature.
#pragma once

#include "crypto/scheme.h"

namespace leafsign {

// Verifies a rapid signature if there is a `counter`. One of the wrong length is not valid.
inline StatusOr<bool> VerifyCounted(const CodePath& path, const PublicKey& key, ByteView frame,
                                    const Message& message, ByteView signature,
                                    const std::optional<std::string>& counter) {
  if (!counter) {
    return Verify(path, key, frame, message, signature);
  }
  if (!CanBeRapid(key.algorithm())) {
    return Error(Code::kInvalidArgument, "{} has no rapid mode; leave the counter out",
                 key.algorithm().name);
  }
  return counter->size() == kCounterSize &&
         Verify(path, key, frame, WithCounter(message, FromBigEndian(AsBytes(*counter))),
                signature);
}

}  // namespace leafsign
