#include "crypto/scheme.h"

#include "crypto/check.h"
#include "crypto/lms.h"
#include "crypto/sphincs.h"
#include "crypto/xmss.h"

namespace leafsign {

std::optional<uint64_t> StatefulSigner::FindCounter(const PublicKey& /*key*/, uint64_t /*leaf*/,
                                                    const Message& /*message*/, unsigned /*effort*/,
                                                    unsigned /*threads*/,
                                                    const Progress& /*progress*/) const {
  std::abort();  // The signer of every set that CanBeRapid overrides this.
}

std::unique_ptr<StatefulSigner> MakeStatefulSigner(const Algorithm& algorithm, const CodePath& path,
                                                   ByteView seeds) {
  LEAFSIGN_CHECK(algorithm.stateful() && seeds.size() == algorithm.seeds_size());
  if (algorithm.family == Family::kLms) {
    return std::make_unique<LmsSigner>(algorithm, path, seeds);
  }
  return std::make_unique<XmssSigner>(algorithm, path, Seeds(seeds));
}

std::unique_ptr<StatelessSigner> MakeStatelessSigner(const Algorithm& algorithm,
                                                     const CodePath& path, ByteView seeds) {
  LEAFSIGN_CHECK(!algorithm.stateful() && seeds.size() == algorithm.seeds_size());
  return std::make_unique<SphincsSigner>(algorithm, path, Seeds(seeds));
}

bool Verify(const CodePath& path, const PublicKey& key, ByteView frame, const Message& message,
            ByteView signature) {
  const std::optional<MessageHash> hash = MessageHashOf(key, frame, signature);
  VerifiedLayers none;
  return hash && VerifyDigest(path, key, DigestOf(path, *hash, message), signature, none);
}

std::optional<MessageHash> MessageHashOf(const PublicKey& key, ByteView frame, ByteView signature) {
  const Algorithm& algorithm = key.algorithm();
  if (algorithm.family == Family::kLms) {
    return LmsMessageHash(key, signature);
  }
  if (signature.size() != algorithm.signature_size()) {
    return std::nullopt;
  }
  return algorithm.family == Family::kXmss ? XmssMessageHash(key, signature)
                                           : SphincsMessageHash(key, frame, signature);
}

bool VerifyDigest(const CodePath& path, const PublicKey& key, ByteView digest, ByteView signature,
                  VerifiedLayers& verified) {
  const Family family = key.algorithm().family;
  if (family == Family::kSphincs) {
    return VerifySphincs(path, key, digest, signature);
  }
  return family == Family::kLms ? VerifyLms(path, key, digest, signature, verified)
                                : VerifyXmss(path, key, digest, signature, verified);
}

}  // namespace leafsign
