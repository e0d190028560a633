#include "server/state/verifying.h"

#include "api/counter.h"
#include "api/frame.h"

namespace leafsign {
namespace {

// The key that the request brings, or the only or newest version that it names.
StatusOr<PublicKey> FirstCandidate(Store& store, const v1::VerifyRequest& request) {
  if (request.has_public_key()) {
    return PublicKey::Parse(AsBytes(request.public_key()));
  }
  if (!request.has_key()) {
    return Error(Code::kInvalidArgument, "either a key's name or a public key is needed");
  }
  ASSIGN_OR_RETURN(const HeldKey* key, store.keys().Find(request.key(), request.key_version()));
  // Otherwise a plain signature would pass as a rapid one on all but the message's last bytes.
  if (request.has_counter() != (key->pair().rapid_effort() > 0)) {
    return Error(Code::kInvalidArgument, "key {} is {}", Quoted(request.key()),
                 request.has_counter() ? "not rapid; leave the counter out"
                                       : "rapid; give the signature's counter");
  }
  return key->public_key();
}

}  // namespace

Status CheckVerifyRequest(Store& store, const v1::VerifyRequest& request) {
  ASSIGN_OR_RETURN(const PublicKey key, FirstCandidate(store, request));
  return FrameOf(key, request).status();
}

StatusOr<v1::VerifyResponse> Verify(Store& store, const Call& call,
                                    const v1::VerifyRequest& request, const Message& message) {
  ASSIGN_OR_RETURN(const PublicKey first, FirstCandidate(store, request));
  // Not the key's own queue, where it would wait for slow signatures.
  ASSIGN_OR_RETURN(const auto permit,
                   store.scheduler().Await("verifying for " + call.caller, call.abandoned));
  const auto signed_by = [&](const PublicKey& key) -> StatusOr<bool> {
    ASSIGN_OR_RETURN(const Bytes frame, FrameOf(key, request));
    return VerifyCounted(store.options().code_path, key, frame, message,
                         AsBytes(request.signature()),
                         request.has_counter() ? std::optional(request.counter()) : std::nullopt);
  };
  v1::VerifyResponse response;
  if (request.has_public_key()) {
    ASSIGN_OR_RETURN(const bool valid, signed_by(first));
    response.set_valid(valid);
    return response;
  }
  ASSIGN_OR_RETURN(const KeyTable::Versions versions, store.keys().Find(request.key()));
  for (auto key = versions.rbegin(); key != versions.rend() && !response.valid(); ++key) {
    const uint32_t version = (*key)->pair().version();
    if (request.key_version() == 0 || request.key_version() == version) {
      ASSIGN_OR_RETURN(const bool valid, signed_by((*key)->public_key()));
      response.set_valid(valid);
      response.set_key_version(valid ? version : 0);
    }
  }
  return response;
}

}  // namespace leafsign
