// The hashes that libcrypto lacks, on one input of any length.
#pragma once

#include "crypto/hash/absorb.h"
#include "crypto/hash/haraka.h"
#include "crypto/kernels.h"
#include "crypto/wipe.h"

namespace leafsign {

// With one lane, a block is plain bytes.
template <class Hash, size_t kDigestBytes>
class BlockHasher : public Hasher {
 public:
  explicit BlockHasher(const Hash& hash = Hash()) : hash_(hash), state_(hash.Start()) {}
  ~BlockHasher() override {
    explicit_bzero(&state_, sizeof state_);
    explicit_bzero(&block_, sizeof block_);
  }

  void Update(ByteView bytes) override {
    auto* const block = reinterpret_cast<uint8_t*>(&block_);
    while (!bytes.empty()) {
      const size_t used = length_ % sizeof block_;
      const size_t size = bytes.size() < sizeof block_ - used ? bytes.size() : sizeof block_ - used;
      if (size == sizeof block_) {
        std::memcpy(block, bytes.data(), sizeof block_);
      } else {
        std::memcpy(block + used, bytes.data(), size);
        std::memset(block + used + size, 0, sizeof block_ - used - size);
      }
      bytes = bytes.subspan(size);
      length_ += size;
      if (length_ % sizeof block_ == 0) {
        hash_.Compress(state_, block_);
      }
    }
  }

  void Finish(MutableBytes digest) override {
    Absorber<Hash>(hash_, state_, block_, length_).Finish();
    if constexpr (requires { hash_.Squeeze(state_, 0); }) {
      for (size_t i = 0; i < digest.size(); i += 4) {
        const uint32_t word = hash_.Squeeze(state_, i / 4)[0];
        std::memcpy(&digest[i], &word, digest.size() - i < 4 ? digest.size() - i : 4);
      }
    } else {
      const auto output = Hash::template Output<kDigestBytes>(state_);
      std::memcpy(digest.data(), &output,
                  digest.size() < kDigestBytes ? digest.size() : kDigestBytes);
    }
  }

 private:
  Hash hash_;
  typename Hash::State state_;
  typename Hash::Block block_ = {};
  size_t length_ = 0;
};

// The Haraka sponge, under the constants of one public seed.
template <class Target>
class HarakaHasher final : public BlockHasher<Haraka<OneLane<Target>>, 32> {
 public:
  explicit HarakaHasher(ByteView seed)
      : HarakaHasher::BlockHasher(Haraka<OneLane<Target>>(constants_)),
        constants_(SeededHarakaConstants<Target>(seed)) {}

 private:
  HarakaConstants constants_;
};

}  // namespace leafsign
