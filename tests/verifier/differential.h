// Gives the C verifier and the C++ one the same inputs.
#pragma once

#include <deque>

#include "crypto/catalogue.h"
#include "crypto/dispatch.h"
#include "crypto/practice_key.h"
#include "tests/support/random.h"
#include "tests/verifier/entry.h"

namespace leafsign {

struct CBuild {
  c_verifier* verify;
  Family family;
  HashId hash;
};

constexpr auto kCBuilds =
    std::to_array<CBuild>({{c_xmss_sha256, Family::kXmss, HashId::kSha256},
                           {c_xmss_on_engine, Family::kXmss, HashId::kSha256},
                           {c_xmss_lsh256, Family::kXmss, HashId::kLsh256},
                           {c_lms_sha256, Family::kLms, HashId::kSha256},
                           {c_lms_on_engines, Family::kLms, HashId::kSha256}});

inline bool IsMultiTree(const Algorithm& set) { return set.hss || set.layers > 1; }

struct Claim {
  Bytes key, signature, message;
  bool multi_tree = false;
  bool rapid = false;
  Bytes counter = {};  // Empty for none.
  size_t piece_size = 100;

  bool InC(c_verifier* verify) const {
    const c_request request = {key.data(),     signature.data(),
                               message.data(), counter.empty() ? nullptr : counter.data(),
                               key.size(),     signature.size(),
                               message.size(), piece_size,
                               multi_tree,     rapid};
    return verify(&request);
  }

  // With whichever of that build's sets the key belongs to.
  bool InCpp(const CBuild& build) const {
    for (const Algorithm& set : AllParameterSets()) {
      if (set.family == build.family && set.hash == build.hash && IsMultiTree(set) == multi_tree &&
          set.public_key_size() == key.size() &&
          std::equal(set.code.begin(), set.code.end(), key.begin())) {
        const Message plain = MessageFrom(message);
        return rapid != counter.empty() &&
               Verify(AvailableCodePaths().front(), PublicKey::FromRaw(set, key).value(), {},
                      rapid ? WithCounter(plain, FromBigEndian(counter)) : plain, signature);
      }
    }
    return false;
  }
};

// Returns a number below the bound.
using Choose = std::function<size_t(size_t bound)>;

// Makes real signatures, and then may spoil them.
class Claims {
 public:
  Claims() {
    for (const char* name :
         {"XMSS-SHA2_10_256", "XMSSMT-SHA2_20/4_256", "XMSSMT-SHA2_40/8_192",
          "XMSSMT-SHA2_60/12_256", "K-XMSS-LSH_10_256", "K-XMSSMT-LSH_20/4_256",
          "K-XMSSMT-LSH_60/12_256", "LMS-SHA256_M32_H5_W1", "LMS-SHA256_M24_H5_W8",
          "HSS-SHA256_M24_H5_W2_L1", "HSS-SHA256_M32_H5_W4_L2", "HSS-SHA256_M24_H5_W1_L8"}) {
      const Algorithm& set = *FindAlgorithm(name).value();
      signers_.emplace_back(set, AvailableCodePaths().front(), SeededBytes(set.seeds_size(), 1), 1);
      keys_.push_back(signers_.back().Generate().value());
    }
  }

  Claim Make(const Choose& choose) {
    Claim claim = Sign(choose);
    for (size_t changes = choose(3); changes > 0; --changes) {
      Spoil(claim, choose);
    }
    // So that AddressSanitizer sees a read past their ends.
    claim.key.shrink_to_fit();
    claim.signature.shrink_to_fit();
    return claim;
  }

 private:
  Claim Sign(const Choose& choose) {
    const size_t which = choose(keys_.size());
    const PublicKey& key = keys_[which];
    const Algorithm& set = key.algorithm();
    // Any leaf of the first bottom tree, of the last, or of one between.
    const auto trees = std::to_array<uint64_t>({0, 0x5A3C96E1B2D47F0, UINT64_MAX});
    const uint64_t leaf = LowBits(trees[choose(3)] ^ choose(1U << set.tree_height()), set.height);
    Claim claim = {key.raw(), {}, SeededBytes(choose(300), choose(256)), IsMultiTree(set)};
    claim.piece_size = 1 + choose(300);
    Bytes all = claim.message;
    if (CanBeRapid(set) && choose(2) == 1) {
      claim.rapid = true;
      claim.counter = ToBigEndian(signers_[which].FindCounter(key, leaf, all, 8), kCounterSize);
      Append(all, claim.counter);
    }
    claim.signature = signers_[which].SignWithLeaf(key, leaf, all).value();
    return claim;
  }

  static void Spoil(Claim& claim, const Choose& choose) {
    Bytes& bytes =
        *std::to_array({&claim.key, &claim.signature, &claim.signature, &claim.message})[choose(4)];
    const auto change = [&](Bytes& target, size_t reach) {
      if (!target.empty()) {
        target[choose(std::min(reach, target.size()))] ^= 1 + choose(choose(2) == 0 ? 15 : 255);
      }
    };
    switch (choose(8)) {
      case 0:
        return bytes.resize(choose(bytes.size() + 1));
      case 1:
        return bytes.resize(bytes.size() + 1 + choose(40));
      case 2:  // Codes, counts and indices come first.
      case 3:
        return change(bytes, 12);
      case 4:
        return change(claim.counter, kCounterSize);
      case 5:
        return SpoilMode(claim, choose);
      default:
        return change(bytes, SIZE_MAX);
    }
  }

  // The last two leave the hashed bytes as they were.
  static void SpoilMode(Claim& claim, const Choose& choose) {
    if (choose(2) == 0) {
      claim.multi_tree = !claim.multi_tree;
    } else if (!claim.counter.empty()) {
      Append(claim.message, std::exchange(claim.counter, {}));
    } else if (claim.message.size() >= kCounterSize) {
      claim.counter = Copy(ByteView(claim.message).last(kCounterSize));
      claim.message.resize(claim.message.size() - kCounterSize);
    }
  }

  std::deque<PracticeKey> signers_;
  std::vector<PublicKey> keys_;
};

}  // namespace leafsign
