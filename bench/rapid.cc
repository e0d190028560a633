// Usage: bench_rapid ALGORITHM EFFORT THREADS MESSAGE_BYTES SIGNATURES [FOLDER]
// Prints the mean time to sign, and the chain steps that each signature leaves to verify. An effort
// of 0 gives plain signatures. FOLDER gets what verifier/example/ needs to verify them.
#include <fmt/ranges.h>

#include <fstream>

#include "bench/timing.h"
#include "client/cli/c_header.h"
#include "crypto/catalogue.h"
#include "crypto/check.h"
#include "crypto/dispatch.h"
#include "crypto/practice_key.h"

namespace leafsign {
namespace {

// Passes everything on, and counts the steps that are asked for.
class StepCounter final : public Kernels {
 public:
  static inline CodePath real;
  static inline uint32_t steps = 0;

  explicit StepCounter(const KernelSpec& spec) : kernels_(real.new_kernels(spec)) {}

  void StartChains(std::span<const Job> jobs, uint32_t count) const override {
    kernels_->StartChains(jobs, count);
  }
  void AdvanceChains(std::span<const ChainJob> chains) const override {
    for (const ChainJob& chain : chains) {
      steps += chain.steps;
    }
    kernels_->AdvanceChains(chains);
  }
  void Compress(std::span<const Job> jobs, size_t width) const override {
    kernels_->Compress(jobs, width);
  }

 private:
  std::unique_ptr<Kernels> kernels_;
};

void Measure(const Algorithm& algorithm, unsigned effort, unsigned threads, size_t message_size,
             uint32_t signatures, const char* folder) {
  CodePath counting = StepCounter::real = ChooseCodePath().value();
  counting.new_kernels = [](const KernelSpec& spec) -> Kernels* { return new StepCounter(spec); };
  PracticeKey signer(algorithm, StepCounter::real, Bytes(algorithm.seeds_size(), 1), threads);
  const PublicKey key = signer.Generate().value();

  const auto keep = [&](const std::string& name, ByteView bytes) {
    LEAFSIGN_CHECK(folder == nullptr || std::ofstream(fmt::format("{}/{}", folder, name))
                                            << AsString(bytes));
  };
  keep("firmware_key.h", AsBytes(PublicKeyHeader(key, "firmware", effort > 0).value_or("")));

  double seconds = 0;
  std::vector<uint32_t> steps;
  for (uint32_t leaf = 0; leaf < signatures; ++leaf) {
    Bytes message(message_size);
    keep(fmt::format("{}.bin", leaf), message);
    const double start = Now();
    const Bytes counter =
        effort == 0 ? Bytes()
                    : ToBigEndian(signer.FindCounter(key, leaf, message, effort), kCounterSize);
    Append(message, counter);
    const Bytes signature = signer.SignWithLeaf(key, leaf, message).value();
    seconds += Now() - start;
    keep(fmt::format("{}.bin.sig", leaf), signature);
    keep(fmt::format("{}.bin.counter", leaf), counter);
    StepCounter::steps = 0;
    LEAFSIGN_CHECK(Verify(counting, key, {}, MessageFrom(message), signature));
    steps.push_back(StepCounter::steps);
  }
  fmt::print("{{\"sign_seconds\": {}, \"steps\": [{}]}}\n", seconds / signatures,
             fmt::join(steps, ", "));
}

}  // namespace
}  // namespace leafsign

int main(int argc, char** argv) {
  LEAFSIGN_CHECK(argc == 6 || argc == 7);
  leafsign::Measure(*leafsign::FindAlgorithm(argv[1]).value(), std::stoul(argv[2]),
                    std::stoul(argv[3]), std::stoul(argv[4]), std::stoul(argv[5]), argv[6]);
}
