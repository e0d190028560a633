#include "crypto/sphincs_message.h"

#include <cstring>

#include "crypto/check.h"

namespace leafsign {
namespace {

size_t DigestSize(HashId hash) { return hash == HashId::kSha512 ? 64 : 32; }

bool IsSponge(HashId hash) { return hash == HashId::kHaraka || hash == HashId::kShake256; }

}  // namespace

Bytes Hmac(const CodePath& path, HashId hash, ByteView key, const Message& message) {
  const auto keyed = [&](uint8_t pad, const Message& input) {
    Bytes block(2 * DigestSize(hash), pad);
    for (size_t i = 0; i < key.size(); ++i) {
      block[i] ^= key[i];
    }
    Bytes digest = Hash(path, {hash}, DigestSize(hash), {block}, input);
    explicit_bzero(block.data(), block.size());
    return digest;
  };
  return keyed(0x5C, MessageFrom(keyed(0x36, message)));
}

Bytes MessageRandomizer(const CodePath& path, const PublicKey& key, ByteView secret_prf,
                        ByteView randomness, ByteView frame, const Message& message) {
  const Algorithm& algorithm = key.algorithm();
  LEAFSIGN_CHECK(randomness.size() == algorithm.n);
  const HashId hash = algorithm.message_hash;
  if (hash != HashId::kSha256 && hash != HashId::kSha512 && hash != HashId::kKupyna) {
    return Hash(path, {hash, key.seed()}, algorithm.n, {secret_prf, randomness, frame}, message);
  }
  Bytes randomizer = Hmac(path, hash, secret_prf, [&](const ByteSink& sink) {
    sink(randomness);
    sink(frame);
    message(sink);
  });
  randomizer.resize(algorithm.n);
  return randomizer;
}

MessageHash RandomizedHash(const PublicKey& key, size_t size, ByteView randomizer, ByteView frame) {
  const HashId hash = key.algorithm().message_hash;
  if (hash == HashId::kHaraka) {  // The seed is in its constants.
    return {hash, size, Concatenate({randomizer, key.root()}), Copy(key.seed())};
  }
  return {hash, IsSponge(hash) ? size : DigestSize(hash),
          Concatenate({randomizer, key.raw(), frame})};
}

Bytes RandomizedDigest(const CodePath& path, const PublicKey& key, size_t size, ByteView randomizer,
                       ByteView inner) {
  const HashId hash = key.algorithm().message_hash;
  if (IsSponge(hash)) {
    return Copy(inner);
  }
  Bytes digest;
  for (uint32_t counter = 0; digest.size() < size; ++counter) {  // MGF1.
    Append(digest, Hash(path, {hash}, DigestSize(hash),
                        {randomizer, key.seed(), inner, ToBigEndian(counter, 4)}));
  }
  digest.resize(size);
  return digest;
}

}  // namespace leafsign
