#include "tests/support/cases.h"
#include "tests/verifier/differential.h"

namespace leafsign {
namespace {

TEST(CVerifier, AgreesWithTheCppOneOnSeededClaims) {
  Claims claims;
  std::mt19937_64 random(1);
  std::array<int, kCBuilds.size()> accepted = {};
  for (int round = 0; round < 600; ++round) {
    const Claim claim = claims.Make([&](size_t bound) { return random() % bound; });
    for (size_t i = 0; i < kCBuilds.size(); ++i) {
      const bool valid = claim.InCpp(kCBuilds[i]);
      ASSERT_EQ(claim.InC(kCBuilds[i].verify), valid) << "round " << round << ", build " << i;
      accepted[i] += valid ? 1 : 0;
    }
  }
  EXPECT_GT(std::ranges::min(accepted), 40);
}

Claim ClaimOf(const char* name) {
  const Algorithm& set = *Must(FindAlgorithm(name));
  PracticeKey signer(set, AvailableCodePaths().front(), Bytes(set.seeds_size()), 1);
  const PublicKey key = Must(signer.Generate());
  return {key.raw(), Must(signer.SignAny(key, 0, {})), {}, IsMultiTree(set)};
}

// Each in a buffer that ends there, for AddressSanitizer to watch.
TEST(CVerifier, RefusesEveryShorterKeyAndSignature) {
  for (const auto& [whole, verify] : {std::pair(ClaimOf("HSS-SHA256_M24_H5_W2_L2"), &c_lms_sha256),
                                      std::pair(ClaimOf("XMSSMT-SHA2_20/4_192"), &c_xmss_sha256)}) {
    EXPECT_TRUE(whole.InC(verify));
    for (Bytes Claim::* const field : {&Claim::key, &Claim::signature}) {
      for (size_t size = 0; size < (whole.*field).size(); ++size) {
        Claim cut = whole;
        cut.*field = Copy(ByteView(whole.*field).first(size));
        ASSERT_FALSE(cut.InC(verify)) << size;
      }
    }
  }
}

TEST(CVerifier, OneLevelVerifiesWithAndWithoutItsCount) {
  const Claim bare = ClaimOf("LMS-SHA256_M24_H5_W2");
  const Claim counted = ClaimOf("HSS-SHA256_M24_H5_W2_L1");
  for (Claim claim : {bare, counted}) {
    for (const Bytes& signature : {bare.signature, counted.signature}) {
      claim.signature = signature;
      EXPECT_TRUE(claim.InC(c_lms_sha256));
      EXPECT_TRUE(claim.InCpp(kCBuilds.back()));
    }
    claim.signature[3] = 1;
    EXPECT_FALSE(claim.InC(c_lms_sha256));
    EXPECT_FALSE(claim.InCpp(kCBuilds.back()));
  }
}

// Its type codes are not hashed, and lie where a seeded change seldom falls.
TEST(CVerifier, AnyChangedByteOfAnHssSignatureFails) {
  Claim claim = ClaimOf("HSS-SHA256_M24_H5_W4_L2");
  for (uint8_t& byte : claim.signature) {
    byte ^= 1;
    ASSERT_FALSE(claim.InC(c_lms_on_engines)) << &byte - claim.signature.data();
    byte ^= 1;
  }
  EXPECT_TRUE(claim.InC(c_lms_on_engines));
}

using CVerifierOnPublicVectors = PublicVectors;

// Every build sees every case, and must refuse the other builds' sets.
TEST_P(CVerifierOnPublicVectors, AgreesWithThemAndWithTheCppOne) {
  for (const char* file : {"xmss_verify.jsonl", "lms_verify.jsonl"}) {
    ForEach(file, [&](const Case& known) {
      const std::string name = TextOf(known, "algorithm");
      const bool lms = known.contains("parameters");
      const bool in_reach = lms ? known["parameters"].dump().find("SHAKE") == std::string::npos
                                : Must(FindAlgorithm(name))->hash == HashId::kSha256;
      const Claim claim = {Field(known, "public_key"), Field(known, "signature"),
                           Field(known, "message"), name == "HSS" || name.starts_with("XMSSMT")};
      for (const CBuild& build : kCBuilds) {
        const bool its_own =
            in_reach && build.hash == HashId::kSha256 && (build.family == Family::kLms) == lms;
        const bool valid = claim.InC(build.verify);
        EXPECT_EQ(valid, its_own && known["valid"].get<bool>());
        EXPECT_TRUE(!its_own || valid == claim.InCpp(build));
      }
      return in_reach ? "" : "sets that the C verifier lacks, and refuses";
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Once, CVerifierOnPublicVectors,
                         testing::Values(CodePath{"C", nullptr, nullptr}), PathName);

}  // namespace
}  // namespace leafsign
