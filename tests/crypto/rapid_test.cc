#include "crypto/rapid.h"

#include <numeric>
#include <thread>

#include "crypto/parallel.h"
#include "crypto/scheme.h"
#include "tests/support/cases.h"
#include "tests/support/random.h"
#include "tests/support/sets.h"

namespace leafsign {
namespace {

bool GoOn(double /*done*/) { return true; }

// Searches with no key: the message stands for all of H_msg's input.
struct Search {
  Bytes DigestWith(ByteView message, uint64_t counter) const {
    return Hash(path, {algorithm.hash}, algorithm.n, {},
                WithCounter(MessageFrom(message), counter));
  }

  uint32_t DigitSum(ByteView message, uint64_t counter) const {
    const std::vector<uint32_t> digits =
        SplitBits(DigestWith(message, counter), 4, 2 * algorithm.n);
    return std::reduce(digits.begin(), digits.end());
  }

  uint64_t OneAtATime(ByteView message, uint64_t first, uint64_t count) const {
    std::vector<uint32_t> sums(count);
    for (uint64_t i = 0; i < count; ++i) {
      sums[i] = DigitSum(message, first + i);
    }
    return first + (std::ranges::max_element(sums) - sums.begin());  // The first of equals.
  }

  std::optional<uint64_t> InLanes(const Message& message, unsigned effort, unsigned threads = 1,
                                  const Progress& progress = GoOn) const {
    return SearchCounters(path, algorithm, {}, message, effort, threads, progress);
  }

  const Algorithm& algorithm = *Must(FindAlgorithm("XMSS-SHA2_10_256"));
  CodePath path = AvailableCodePaths().front();
};

void ForEachRapidHash(const std::function<void(const Search&)>& check) {
  int hashes = 0;
  for (const Algorithm* algorithm : OneSetForEachKernel()) {
    if (CanBeRapid(*algorithm)) {
      SCOPED_TRACE(algorithm->name);
      check({*algorithm});
      ++hashes;
    }
  }
  EXPECT_EQ(hashes, 11);
}

// The largest block has 256 bytes, so the counter and the padding meet every block's end in every
// way. The low efforts leave lanes over, and often tie.
TEST(Rapid, LanesAgreeWithAPlainSearchAtEveryLength) {
  ForEachRapidHash([](const Search& plain) {
    for (size_t length = 0; length <= 264; ++length) {
      const Bytes message = SeededBytes(length, length);
      const unsigned effort = length % 16 == 9 ? 9 : 3 + length % 3;
      const uint64_t expected = plain.OneAtATime(message, 0, 1U << effort);
      for (const CodePath& path : AvailableCodePaths()) {
        ASSERT_EQ((Search{plain.algorithm, path}.InLanes(MessageFrom(message), effort)), expected)
            << length << " bytes on " << path.name;
      }
    }
  });
}

TEST(Rapid, EveryByteOfALargeCounterIsHashed) {
  constexpr uint64_t kFirst = (uint64_t{1} << kLargestRapidEffort) - 0x01021000;
  ForEachRapidHash([](const Search& plain) {
    const Bytes message = SeededBytes(251, 1);
    const uint64_t expected = plain.OneAtATime(message, kFirst, 512);
    for (const CodePath& path : AvailableCodePaths()) {
      const std::unique_ptr<CounterSearch> search(
          path.new_counter_search(plain.algorithm.hash, plain.algorithm.n));
      search->Update(message);
      EXPECT_EQ(search->Best(kFirst, 512), RankOf(plain.DigitSum(message, expected), expected));
    }
  });
}

TEST(Rapid, EverySmallEffortAndThreadCountFindsTheSameAsAPlainSearch) {
  const Search search;
  for (unsigned effort = 0; effort <= 15; ++effort) {
    const Bytes message = SeededBytes(100, effort);
    const uint64_t expected = search.OneAtATime(message, 0, 1U << effort);
    for (const unsigned threads : {0, 1, 2, 3, 100}) {
      EXPECT_EQ(search.InLanes(MessageFrom(message), effort, threads), expected) << effort;
    }
  }
}

TEST(Rapid, ReadsTheMessageOnceInPiecesOfAnySize) {
  const Search search;
  const Bytes whole = SeededBytes(100'000, 2);
  int readings = 0;
  const Message in_pieces = [&](const ByteSink& sink) {
    ++readings;
    ByteView rest = whole;
    for (size_t size = 0; size < 300; ++size) {
      sink(TakeFront(rest, size));
    }
    sink(rest);
  };
  EXPECT_EQ(search.InLanes(in_pieces, 5), search.OneAtATime(whole, 0, 32));
  EXPECT_EQ(readings, 1);
}

TEST(Rapid, ReportsOnTheCallingThreadUntilCancelled) {
  std::vector<double> reports;
  const std::thread::id caller = std::this_thread::get_id();
  const Progress progress = [&](double done) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_TRUE(reports.empty() ? done == 0 : done > reports.back() && done < 1) << done;
    reports.push_back(done);
    return reports.size() < 4;
  };
  EXPECT_EQ(Search().InLanes(MessageFrom({}), kLargestRapidEffort, 3, progress), std::nullopt);
  EXPECT_EQ(reports.size(), 4);
}

TEST(Rapid, CanBeCancelledWhileReadingTheMessage) {
  int reports = 0;
  const Message slow = [&](const ByteSink& sink) {
    for (int piece = 0; piece < 3; ++piece) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      sink(Bytes(10));
      EXPECT_EQ(reports, 1);
    }
  };
  EXPECT_EQ(Search().InLanes(slow, 0, 1, [&](double) { return ++reports > 1; }), std::nullopt);
}

// The mean, over seeded messages, of the steps from a signature to the ends of its 67 chains.
double MeanChainSteps(unsigned effort, uint32_t messages) {
  const Search search;
  uint64_t steps = 0;
  for (uint32_t i = 0; i < messages; ++i) {
    const Bytes message = SeededBytes(32, i);
    const uint64_t counter = *search.InLanes(MessageFrom(message), effort, AvailableCores());
    const uint32_t checksum = 64 * 15 - search.DigitSum(message, counter);
    steps += checksum + 3 * 15 - checksum / 256 - checksum / 16 % 16 - checksum % 16;
  }
  return static_cast<double>(steps) / messages;
}

// Each bound is about three standard errors. The table's neighbouring efforts are 4 to 7 apart.
TEST(Rapid, MeanChainStepsAreThoseOfTheTable) {
  EXPECT_NEAR(MeanChainSteps(0, 10'000), 505.9, 1.1);
  EXPECT_NEAR(MeanChainSteps(10, 4000), 391.4, 0.7);
  EXPECT_NEAR(MeanChainSteps(20, 64), 337.5, 3.6);
}

TEST(Rapid, MeanChainStepsAtEffort25AreThoseOfTheTable) {
  if (secure_getenv("LEAFSIGN_SLOW_TESTS") == nullptr) {
    GTEST_SKIP() << "LEAFSIGN_SLOW_TESTS is not set";
  }
  EXPECT_NEAR(MeanChainSteps(25, 100), 316.1, 2.7);
}

}  // namespace
}  // namespace leafsign
