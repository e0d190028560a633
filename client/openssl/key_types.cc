#include "client/openssl/key_types.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "crypto/catalogue.h"
#include "crypto/check.h"

namespace leafsign::provider {
namespace {

// The names are those of RFC 9802 and RFC 9909, which later versions of OpenSSL also use.
std::pair<std::string, std::string> NamesOf(const Algorithm& algorithm, bool prehash) {
  if (algorithm.family == Family::kLms) {
    return {"HSS", "id-alg-hss-lms-hashsig"};
  }
  if (algorithm.family == Family::kXmss) {
    return algorithm.layers == 1 ? std::pair("XMSS", "id-alg-xmss-hashsig")
                                 : std::pair("XMSSMT", "id-alg-xmssmt-hashsig");
  }
  if (prehash) {
    const std::string name =
        algorithm.name + "-WITH-" + absl::AsciiStrToUpper(std::string(algorithm.prehash));
    return {name, "id-hash-" + NormalName(name)};
  }
  return {algorithm.name, "id-" + NormalName(algorithm.name)};
}

std::vector<KeyType> MakeKeyTypes() {
  std::vector<KeyType> types;
  for (const Algorithm& algorithm : Catalogue()) {
    for (const bool prehash : {false, true}) {
      const std::string& oid = prehash ? algorithm.prehash_oid : algorithm.oid;
      if (!oid.empty() && std::ranges::find(types, oid, &KeyType::oid) == types.end()) {
        const auto [name, asn1_name] = NamesOf(algorithm, prehash);
        // CMS looks up the first name, and OpenSSL 4 knows HSS only by its ASN.1 name.
        types.push_back({name, asn1_name, oid, fmt::format("{}:{}:{}", asn1_name, name, oid),
                         &algorithm, prehash});
        if (!prehash && !algorithm.prehash_oid.empty()) {
          types.back().tls_alias = std::string(oid).insert(oid.rfind('.') + 1, "0");
        }
      }
    }
  }
  return types;
}

}  // namespace

std::span<const KeyType> KeyTypes() {
  static const auto* const types = new std::vector(MakeKeyTypes());
  return *types;
}

const KeyType& KeyTypeWith(std::string_view oid) {
  const auto type = std::ranges::find(KeyTypes(), oid, &KeyType::oid);
  LEAFSIGN_CHECK(type != KeyTypes().end());
  return *type;
}

int SecurityBits(const Algorithm& algorithm) {
  using enum HashId;
  // The state or capacity of these has only 256 bits.
  const bool narrow = algorithm.hash == kHaraka || algorithm.hash == kCham ||
                      algorithm.hash == kLea || algorithm.hash == kShake128;
  return std::min(8 * static_cast<int>(algorithm.n), narrow ? 128 : 256);
}

}  // namespace leafsign::provider
