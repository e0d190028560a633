#include "crypto/winternitz.h"

#include <numeric>

#include "crypto/check.h"
#include "crypto/declassify.h"

namespace leafsign {
namespace {

// Digits are public, since anyone can compute them from the signature. So they may set the order.
void AdvanceLongestFirst(const Kernels& kernels, const std::vector<ChainJob>& chains,
                         uint32_t most_steps) {
  // A counting sort. The chains with no steps end up last.
  std::vector<uint32_t> place(most_steps + 2);
  for (const ChainJob& chain : chains) {
    ++place[most_steps - chain.steps + 1];
  }
  std::partial_sum(place.begin(), place.end(), place.begin());
  const size_t moving = place[most_steps];
  std::vector<ChainJob> sorted(chains.size());
  for (const ChainJob& chain : chains) {
    sorted[place[most_steps - chain.steps]++] = chain;
  }
  kernels.AdvanceChains(std::span(sorted).first(moving));
}

}  // namespace

std::vector<uint32_t> Winternitz::Encode(ByteView digest) const {
  Declassify(digest);
  std::vector<uint32_t> digits = SplitBits(digest, bits_, digest_digits());
  uint32_t checksum = 0;
  for (const uint32_t digit : digits) {
    checksum += last_step() - digit;
  }
  for (size_t place = checksum_digits(); place-- > 0;) {
    digits.push_back(checksum >> (place * bits_) & last_step());
  }
  return digits;
}

std::vector<Job> Winternitz::Chains(LeafId first, uint32_t count, Bytes& values) const {
  LEAFSIGN_CHECK(values.size() == count * signature_size());
  const size_t chains_in_key = chains();
  std::vector<Job> jobs;
  jobs.reserve(count * chains_in_key);
  for (uint32_t key_pair = first.index; key_pair < first.index + count; ++key_pair) {
    for (uint32_t chain = 0; chain < chains_in_key; ++chain) {
      uint8_t* value = &values[jobs.size() * n_];
      jobs.push_back({{first.tree, Role::kChain, key_pair, chain, 0}, value, value});
    }
  }
  return jobs;
}

Bytes Winternitz::PublicKeys(const Kernels& kernels, LeafId first, uint32_t count) const {
  Bytes ends(count * signature_size());
  kernels.StartChains(Chains(first, count, ends), last_step());
  return ends;
}

Bytes Winternitz::Sign(const Kernels& kernels, LeafId leaf, ByteView digest) const {
  Bytes signature(signature_size());
  const std::vector<Job> jobs = Chains(leaf, 1, signature);
  const std::vector<uint32_t> digits = Encode(digest);
  std::vector<ChainJob> walks(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    walks[i] = {jobs[i], digits[i]};
  }
  kernels.StartChains(jobs, 0);
  AdvanceLongestFirst(kernels, walks, last_step());
  return signature;
}

Bytes Winternitz::PublicKeyFrom(const Kernels& kernels, LeafId leaf, ByteView digest,
                                ByteView signature) const {
  Bytes ends = Copy(signature);
  const std::vector<Job> jobs = Chains(leaf, 1, ends);
  const std::vector<uint32_t> digits = Encode(digest);
  std::vector<ChainJob> walks(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    walks[i] = {jobs[i], last_step() - digits[i]};
    walks[i].job.address.column = digits[i];
  }
  AdvanceLongestFirst(kernels, walks, last_step());
  return ends;
}

}  // namespace leafsign
