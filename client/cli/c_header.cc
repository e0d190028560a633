#include "client/cli/c_header.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace leafsign {
namespace {

// The value of LEAFSIGN_SCHEME that verifies the set, or nothing.
std::string_view VerifierScheme(const Algorithm& algorithm) {
  if (algorithm.family == Family::kLms && algorithm.hash == HashId::kSha256) {
    return "LEAFSIGN_LMS_SHA256";
  }
  if (algorithm.family == Family::kXmss && algorithm.hash == HashId::kSha256) {
    return "LEAFSIGN_XMSS_SHA256";
  }
  if (algorithm.family == Family::kXmss && algorithm.hash == HashId::kLsh256) {
    return "LEAFSIGN_XMSS_LSH256";
  }
  return {};
}

std::string ArrayRows(ByteView bytes) {
  std::string rows;
  while (!bytes.empty()) {
    const ByteView row = TakeFront(bytes, std::min<size_t>(bytes.size(), 12));
    rows += fmt::format("    {:#04x},\n", fmt::join(row, ", "));
  }
  return rows;
}

}  // namespace

StatusOr<std::string> PublicKeyHeader(const PublicKey& key, const std::string& key_name,
                                      bool rapid) {
  const Algorithm& algorithm = key.algorithm();
  const std::string_view scheme = VerifierScheme(algorithm);
  if (scheme.empty()) {
    return Error(Code::kInvalidArgument,
                 "the C verifier lacks {}; use another format, or an XMSS, LMS or HSS key over "
                 "SHA-256, or a K-XMSS key over LSH-256",
                 algorithm.name);
  }
  std::string name = key_name;
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return fmt::format(
      R"(// A public key of {algorithm}, written by leafsign.
#ifndef LEAFSIGN_KEY_{name}_H
#define LEAFSIGN_KEY_{name}_H

#include "leafsign_verify.h"

#if LEAFSIGN_SCHEME != {scheme}
#error "this key needs -DLEAFSIGN_SCHEME={scheme}"
#endif

enum {{ leafsign_signature_size_{name} = {signature_size} }};

static const uint8_t leafsign_bytes_{name}[{size}] = {{
{rows}}};

static const leafsign_key leafsign_key_{name} = {{
    leafsign_bytes_{name}, {size}, /*multi_tree=*/{multi_tree}, /*rapid=*/{rapid}}};

#endif
)",
      fmt::arg("algorithm", algorithm.name), fmt::arg("name", name), fmt::arg("scheme", scheme),
      fmt::arg("signature_size", algorithm.signature_size()), fmt::arg("size", key.raw().size()),
      fmt::arg("rows", ArrayRows(key.raw())),
      fmt::arg("multi_tree", algorithm.hss || algorithm.layers > 1), fmt::arg("rapid", rapid));
}

}  // namespace leafsign
