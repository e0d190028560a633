// Any bytes are either refused, or a key that survives its own encoding.
#include "crypto/catalogue.h"
#include "crypto/check.h"
#include "crypto/identify.h"
#include "crypto/key_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using leafsign::PublicKey;
  const leafsign::ByteView input(data, size);
  const auto sets = leafsign::Catalogue();
  const leafsign::Algorithm* hint =
      &sets[size < 2 ? 0 : leafsign::FromBigEndian(input.last(2)) % sets.size()];
  for (const auto* algorithm : {hint, decltype(hint)()}) {
    for (const PublicKey& key :
         leafsign::ReadPublicKeys(input, algorithm).value_or(std::vector<PublicKey>())) {
      LEAFSIGN_CHECK(PublicKey::FromDer(key.Der())->Der() == key.Der());
    }
  }
  const leafsign::Identification found = leafsign::IdentifySignature(input);
  LEAFSIGN_CHECK(found.sets.empty() == found.names.empty());
  return 0;
}
