#include "client/openssl/signing.h"

#include <openssl/evp.h>

#include "crypto/dispatch.h"
#include "crypto/scheme.h"

namespace leafsign::provider {
namespace {

// What a CertificateVerify message signs: RFC 8446 section 4.4.3.
bool IsTlsHandshake(ByteView message) {
  const std::string start = std::string(64, ' ') + "TLS 1.3, ";
  return AsString(message.first(std::min(message.size(), start.size()))) == start;
}

}  // namespace

StatusOr<Bytes> SignWith(const Key& key, ByteView context, ByteView message) {
  const Algorithm& algorithm = key.public_key->algorithm();
  // OpenSSL's own TLS never gets this far, since it is told of no scheme for such a key.
  if (algorithm.stateful() && IsTlsHandshake(message)) {
    return Error(Code::kPermissionDenied,
                 "a stateful key never signs a TLS handshake, since any stranger could use it up; "
                 "give the server an SLH-DSA or SPHINCS+ key");
  }
  RETURN_IF_ERROR(ChooseCodePath().status());
  ASSIGN_OR_RETURN(Bytes signature, SignInDaemon(*key.host, *key.held, context, message));
  // A bare LMS key appears as HSS with one level, whose signatures start with a count of zero.
  if (algorithm.hss && signature.size() + kHssCountSize == algorithm.signature_size()) {
    signature.insert(signature.begin(), kHssCountSize, 0);
  }
  if (!VerifyWith(key, context, message, signature).ok()) {
    return Error(Code::kFailedPrecondition,
                 "the daemon's signature does not match the key that was loaded as {}; if that key "
                 "was replaced, load it again",
                 Quoted(key.held->name));
  }
  return signature;
}

Status VerifyWith(const Key& key, ByteView context, ByteView message, ByteView signature) {
  RETURN_IF_ERROR(CheckLibcryptoHashes());
  ASSIGN_OR_RETURN(const CodePath path, ChooseCodePath());
  const PublicKey& public_key = *key.public_key;
  ASSIGN_OR_RETURN(const Prehash* prehash,
                   FindPrehash(key.type->prehash ? public_key.algorithm().prehash : ""));
  ASSIGN_OR_RETURN(const Bytes frame, Frame(public_key, context, prehash));
  const Bytes digest = prehash != nullptr ? prehash->DigestOf(MessageFrom(message)) : Bytes();
  if (!Verify(path, public_key, frame, MessageFrom(prehash != nullptr ? digest : message),
              signature)) {
    return Error(Code::kInvalidArgument, "the {} signature is invalid",
                 public_key.algorithm().name);
  }
  return absl::OkStatus();
}

Status CheckLibcryptoHashes() {
  for (const char* name : {"SHA256", "SHA512", "SHAKE128", "SHAKE256"}) {
    EVP_MD* function = EVP_MD_fetch(nullptr, name, nullptr);
    if (function == nullptr) {
      return Error(Code::kFailedPrecondition,
                   "OpenSSL has no {}; activate its default provider as well", name);
    }
    EVP_MD_free(function);
  }
  return absl::OkStatus();
}

}  // namespace leafsign::provider
