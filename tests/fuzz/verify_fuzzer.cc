// The input chooses a real signature, and patches it. No patched signature may verify.
#include <fuzzer/FuzzedDataProvider.h>

#include "crypto/check.h"
#include "crypto/dispatch.h"
#include "crypto/practice_key.h"
#include "tests/support/sets.h"

namespace leafsign {
namespace {

struct Sample {
  PublicKey key;
  Bytes signature;
};

std::vector<Sample> MakeSamples() {
  std::vector<const Algorithm*> sets = OneSetForEachKernel();
  sets.push_back(FindAlgorithm("HSS-SHA256_M24_H5_W2_L3").value());
  sets.push_back(FindAlgorithm("HSS-SHAKE_M32_H5_W4_L1").value());
  std::vector<Sample> samples;
  for (const Algorithm* algorithm : sets) {
    PracticeKey signer(*algorithm, AvailableCodePaths().front(), Bytes(algorithm->seeds_size(), 7),
                       1);
    const PublicKey key = signer.Generate().value();
    samples.push_back({key, signer.SignAny(key, 3, {}).value()});
  }
  return samples;
}

void Fuzz(FuzzedDataProvider& input) {
  static const std::vector<Sample> samples = MakeSamples();
  static const std::vector<CodePath> paths = AvailableCodePaths();
  const Sample& sample = samples[input.ConsumeIntegralInRange<size_t>(0, samples.size() - 1)];
  const CodePath& path = paths[input.ConsumeIntegralInRange<size_t>(0, paths.size() - 1)];
  Bytes signature = sample.signature;
  if (input.ConsumeBool()) {
    signature.resize(input.ConsumeIntegralInRange<size_t>(0, 2 * signature.size()));
    signature.shrink_to_fit();
  }
  while (input.remaining_bytes() > 0 && !signature.empty()) {
    const auto position = input.ConsumeIntegralInRange<size_t>(0, signature.size() - 1);
    signature[position] = input.ConsumeIntegral<uint8_t>();
  }
  const bool valid =
      Verify(path, sample.key, Frame(sample.key).value(), MessageFrom({}), signature);
  const Algorithm& set = sample.key.algorithm();
  const bool bare_twin =
      set.hss && set.layers == 1 && signature == Copy(ByteView(sample.signature).subspan(4));
  Bytes counted(set.bare_lms() ? kHssCountSize : 0);
  Append(counted, sample.signature);
  LEAFSIGN_CHECK(valid == (signature == sample.signature || signature == counted || bare_twin));
}

}  // namespace
}  // namespace leafsign

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  leafsign::Fuzz(input);
  return 0;
}
