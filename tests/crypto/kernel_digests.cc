// Prints one line for each code path, which sums up the output of all its kernels, hashers and
// searches. It needs no library, so it can be built for another CPU and its lines compared with
// this one's.
#include <cstdio>
#include <memory>

#include "crypto/targets.h"

namespace leafsign {
namespace {

using enum HashId;

// Every output goes back into the inputs of what follows.
void Exercise(const Kernels& kernels, size_t n, size_t width, Bytes& values) {
  for (const uint32_t count : {1, 3, 5, 35}) {
    std::vector<Job> jobs;
    std::vector<ChainJob> chains;
    for (uint32_t i = 0; i < count; ++i) {
      uint8_t* value = &values[i * 3 * n];
      jobs.push_back(
          {{{i % 3, uint64_t{i} << 31}, static_cast<Role>(i % 5), i, 1 + i % 4, i}, value, value});
      chains.push_back({jobs.back(), 1 + i % 5});
    }
    kernels.AdvanceChains(chains);
    kernels.Compress(jobs, width);
    for (Job& job : jobs) {
      job.output += n;
    }
    kernels.StartChains(jobs, 2);
    kernels.CompressInTurn(jobs);
  }
}

uint64_t Summary(const CodePath& path) {
  const Bytes seed(64, 7);
  Bytes values(8192, 1);
  uint64_t summary = 0;
  const auto sum_up = [&] {
    for (const uint8_t byte : values) {
      summary = summary * 1'000'003 + byte;
    }
  };
  for (const HashId hash :
       {kLsh256, kLsh512, kCham, kLea, kSha256, kSha512, kShake128, kShake256, kHaraka, kKupyna}) {
    for (const Family family : {Family::kXmss, Family::kLms, Family::kSphincs}) {
      for (const size_t n : {16, 24, 32, 64}) {
        const std::unique_ptr<Kernels> kernels(
            path.new_kernels({family, hash, n, 10, n == 24, {seed.data(), n}, {seed.data(), n}}));
        if (kernels) {
          Exercise(*kernels, 64, family == Family::kXmss ? 2 : 3, values);
          sum_up();
        }
      }
    }
    if (const std::unique_ptr<Hasher> hasher(path.new_hasher({hash, {seed.data(), 32}})); hasher) {
      hasher->Update({values.data(), 999});
      hasher->Finish({values.data(), 32});
      sum_up();
    }
    for (size_t length = 0; length < 270; length += 5) {
      if (const std::unique_ptr<CounterSearch> search(path.new_counter_search(hash, 32)); search) {
        search->Update({values.data(), length});
        summary = summary * 1'000'003 + search->Best(length * length << 18, 1U << length % 11);
      }
    }
  }
  return summary;
}

void Print(const CodePath& path) {
  std::printf("%016lx %s\n", Summary(path), std::string(path.name).c_str());
}

}  // namespace
}  // namespace leafsign

int main() {
  leafsign::Print(leafsign::kPortablePath);
#ifdef __aarch64__
  leafsign::Print(leafsign::kNeonPath);
#endif
}
