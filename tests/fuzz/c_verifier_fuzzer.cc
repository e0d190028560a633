// The input chooses a real signature, and how to spoil it. The C verifier and the C++ one must
// agree.
#include <fuzzer/FuzzedDataProvider.h>

#include "crypto/check.h"
#include "tests/verifier/differential.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static leafsign::Claims claims;
  FuzzedDataProvider input(data, size);
  const leafsign::Claim claim =
      claims.Make([&](size_t bound) { return input.ConsumeIntegralInRange<size_t>(0, bound - 1); });
  for (const leafsign::CBuild& build : leafsign::kCBuilds) {
    LEAFSIGN_CHECK(claim.InC(build.verify) == claim.InCpp(build));
  }
  return 0;
}
