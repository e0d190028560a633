#include "crypto/framing.h"

#include <absl/strings/str_replace.h>

#include <array>

#include "crypto/catalogue.h"

namespace leafsign {
namespace {

constexpr auto kPrehashes = std::to_array<Prehash>({{"sha224", 28, 4},
                                                    {"sha256", 32, 1},
                                                    {"sha384", 48, 2},
                                                    {"sha512", 64, 3},
                                                    {"sha512-224", 28, 5},
                                                    {"sha512-256", 32, 6},
                                                    {"sha3-224", 28, 7},
                                                    {"sha3-256", 32, 8},
                                                    {"sha3-384", 48, 9},
                                                    {"sha3-512", 64, 10},
                                                    {"shake128", 32, 11},
                                                    {"shake256", 64, 12}});

// 2.16.840.1.101.3.4.2 in DER, with room for one more arc.
constexpr auto kHashOidStart =
    std::to_array<uint8_t>({0x06, 0x09, 0x60, 0x86, 0x48, 0x01, 0x65, 0x03, 0x04, 0x02});

// SHA-256, SHA2-256 and sha256 are one name.
std::string BareName(std::string_view name) {
  return absl::StrReplaceAll(NormalName(name), {{"sha2-", "sha"}, {"-", ""}, {"/", ""}});
}

}  // namespace

Status CheckDigest(const Prehash* prehash, ByteView message) {
  if (prehash != nullptr && message.size() != prehash->size) {
    return Error(Code::kInvalidArgument,
                 "with the pre-hash {}, the message is its digest of {} bytes, not {}",
                 prehash->name, prehash->size, message.size());
  }
  return absl::OkStatus();
}

std::span<const Prehash> AllPrehashes() { return kPrehashes; }

StatusOr<const Prehash*> FindPrehash(std::string_view name) {
  if (name.empty()) {
    return nullptr;
  }
  const std::string wanted = BareName(name.substr(0, 32));
  std::string names;
  for (const Prehash& prehash : kPrehashes) {
    if (BareName(prehash.name) == wanted) {
      return &prehash;
    }
    names += fmt::format(" {}", prehash.name);
  }
  return Error(Code::kInvalidArgument, "unknown pre-hash {}; use one of:{}", Quoted(name), names);
}

StatusOr<Bytes> Frame(const PublicKey& key, ByteView context, const Prehash* prehash) {
  const Algorithm& algorithm = key.algorithm();
  if (!context.empty() && !algorithm.takes_context()) {
    return Error(Code::kInvalidArgument, "{} takes no context; leave it out", algorithm.name);
  }
  if (context.size() > UINT8_MAX) {
    return Error(Code::kInvalidArgument, "the context has {} bytes, over the limit of {}",
                 context.size(), UINT8_MAX);
  }
  if (prehash != nullptr && algorithm.prehash.empty()) {
    return Error(Code::kInvalidArgument, "{} has no pre-hash mode; only SLH-DSA has",
                 algorithm.name);
  }
  if (key.prehash_only() && (prehash == nullptr || prehash->name != algorithm.prehash)) {
    return Error(Code::kInvalidArgument, "this public key is only for the pre-hash {}",
                 algorithm.prehash);
  }
  if (!algorithm.takes_context()) {
    return Bytes();
  }
  Bytes frame = {static_cast<uint8_t>(prehash != nullptr ? 1 : 0),
                 static_cast<uint8_t>(context.size())};
  Append(frame, context);
  if (prehash != nullptr) {
    Append(frame, kHashOidStart);
    frame.push_back(prehash->number);
  }
  return frame;
}

}  // namespace leafsign
