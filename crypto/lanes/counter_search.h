// The search behind rapid signatures, with one counter in each lane.
#pragma once

#include "crypto/hash/absorb.h"
#include "crypto/kernels.h"

namespace leafsign {

template <class Hash, size_t kLargestN>
class LaneCounterSearch final : public CounterSearch {
 public:
  explicit LaneCounterSearch(size_t n) : digest_words_(n / sizeof(Word)) {}
  ~LaneCounterSearch() override {
    explicit_bzero(&state_, sizeof state_);
    explicit_bzero(pending_, sizeof pending_);
  }

  // Every lane takes in the same bytes.
  void Update(ByteView bytes) override {
    while (!bytes.empty()) {
      const size_t used = length_ % kBlock;
      const size_t size = bytes.size() < kBlock - used ? bytes.size() : kBlock - used;
      std::memcpy(pending_ + used, bytes.data(), size);
      bytes = bytes.subspan(size);
      length_ += size;
      if (length_ % kBlock == 0) {
        Block block = Pending();
        Hash::Compress(state_, block);
        std::memset(pending_, 0, kBlock);
      }
    }
  }

  // A run is the counters that differ only in their last byte. They share all that comes before
  // it, so a block that ends within the counter is hashed once for the run.
  Rank Best(uint64_t first, uint32_t count) const override {
    const uint32_t run_length = count < 256 ? count : 256;
    Vector lanes = {};
    Unrolled<L::kCount>([&]<size_t lane> { lanes[lane] = lane % run_length; });
    Vector best = {};
    for (uint32_t run = 0; run < count; run += run_length) {
      State state = state_;
      Block block = Pending();
      Absorber<Hash> absorb(hash_, state, block, length_);
      for (size_t place = kCounterSize - 1; place > 0; --place) {
        absorb(Byte(L::Broadcast(static_cast<uint8_t>((first + run) >> 8 * place))));
      }
      for (uint32_t i = 0; i < run_length; i += L::kCount) {
        const Vector offset = lanes + (run + i);
        const Vector sum = DigitSum(state, block, offset & 0xFF);
        best = Larger<Word>(best, sum << kOffsetBits | (offset ^ kLastOffset));
      }
    }
    Word winner = 0;
    Unrolled<L::kCount>([&]<size_t lane> { winner = Larger<Word>(winner, Word{best[lane]}); });
    return RankOf(winner >> kOffsetBits, first + (~winner & kLastOffset));
  }

 private:
  using L = typename Hash::L;
  using Word = typename L::Word;
  using Vector = typename L::Vector;
  using State = typename Hash::State;
  using Block = typename Hash::Block;
  static constexpr size_t kBlock = Block::kSize;

  // Within a batch, a rank fits in a word.
  static constexpr Word kLastOffset = kCountersPerBatch - 1;
  static constexpr unsigned kOffsetBits = std::bit_width(kLastOffset);

  static auto Byte(Vector value) { return L::template BigEndian<1>(value); }

  [[gnu::noinline]] Block Pending() const { return L::template LoadAll<kBlock>(pending_); }

  // Ends the hash with the counter's last byte, and adds up the digest's base-16 digits.
  [[gnu::always_inline]] Vector DigitSum(const State& run_state, const Block& run_block,
                                         Vector last_byte) const {
    State state = run_state;
    Block block = run_block;
    Absorber<Hash> absorb(hash_, state, block, length_ + kCounterSize - 1);
    absorb(Byte(last_byte));
    absorb.Finish();
    const auto digest = Hash::template Output<kLargestN>(state);

    constexpr auto kLowDigits = static_cast<Word>(0x0F0F0F0F0F0F0F0F);
    constexpr auto kEvenBytes = static_cast<Word>(0x00FF00FF00FF00FF);
    constexpr size_t kWords = kLargestN / sizeof(Word);
    static_assert(kWords * 2 * 15 <= 0xFF, "each byte of the sum must hold its column");
    Vector sum = {};
    Unrolled<kWords>([&]<size_t i> {
      if (i < digest_words_) {
        sum += (digest[i] & kLowDigits) + (digest[i] >> 4 & kLowDigits);
      }
    });
    sum = (sum & kEvenBytes) + (sum >> 8 & kEvenBytes);
    for (size_t bits = 16; bits < 8 * sizeof(Word); bits *= 2) {
      sum += sum >> bits;
    }
    return sum & 0xFFFF;
  }

  State state_ = Hash::Start();
  uint8_t pending_[kBlock] = {};  // Zero past the input's end.
  size_t length_ = 0;
  size_t digest_words_;
  Hash hash_;
};

}  // namespace leafsign
