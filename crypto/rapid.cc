#include "crypto/rapid.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>

#include "crypto/check.h"
#include "crypto/parallel.h"
#include "crypto/wipe.h"

namespace leafsign {
namespace {

static_assert(kLargestRapidEffort <= kRankCounterBits);

// The work between two reports of progress. It is measured in time, because the fastest hash and
// code path are some fifty times as fast as the slowest.
class Turn {
 public:
  bool over() const { return Clock::now() >= end_; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point end_ = Clock::now() + std::chrono::milliseconds(15);
};

// False if cancelled. A message cannot be stopped, so the rest of it is then passed over.
bool TakeIn(CounterSearch& search, const Message& message, const Progress& progress) {
  constexpr size_t kPiece = size_t{16} << 10;
  bool wanted = true;
  Turn turn;
  message([&](ByteView bytes) {
    while (wanted && !bytes.empty()) {
      search.Update(TakeFront(bytes, std::min(bytes.size(), kPiece)));
      if (turn.over()) {
        wanted = progress(0);
        turn = Turn();
      }
    }
  });
  return wanted;
}

// No two counters have the same rank, so it does not matter which thread tries which.
std::optional<uint64_t> TryAll(const CounterSearch& search, uint64_t counters, unsigned threads,
                               const Progress& progress) {
  const auto batch = static_cast<uint32_t>(std::min<uint64_t>(counters, kCountersPerBatch));
  std::vector<Rank> best(std::clamp<uint64_t>(threads, 1, counters / batch));
  std::atomic<uint64_t> next = 0;
  while (next < counters) {
    if (!progress(static_cast<double>(next) / static_cast<double>(counters))) {
      explicit_bzero(best.data(), best.size() * sizeof(Rank));
      return std::nullopt;
    }
    const Turn turn;
    ParallelFor(best.size(), threads, [&](size_t worker) {
      for (uint64_t first = next.fetch_add(batch); first < counters;
           first = next.fetch_add(batch)) {
        best[worker] = Larger<Rank>(best[worker], search.Best(first, batch));
        if (turn.over()) {
          break;
        }
      }
      WipeStack();
    });
  }
  Rank winner = 0;
  for (const Rank rank : best) {
    winner = Larger<Rank>(winner, rank);
  }
  explicit_bzero(best.data(), best.size() * sizeof(Rank));
  return CounterOf(winner);
}

}  // namespace

Message WithCounter(Message message, uint64_t counter) {
  return [message = std::move(message), counter](const ByteSink& sink) {
    message(sink);
    sink(ToBigEndian(counter, kCounterSize));
  };
}

std::optional<uint64_t> SearchCounters(const CodePath& path, const Algorithm& algorithm, Parts head,
                                       const Message& message, unsigned effort, unsigned threads,
                                       const Progress& progress) {
  LEAFSIGN_CHECK(CanBeRapid(algorithm) && effort <= kLargestRapidEffort);
  const std::unique_ptr<CounterSearch> search(path.new_counter_search(algorithm.hash, algorithm.n));
  for (const ByteView part : head) {
    search->Update(part);
  }
  const bool wanted = TakeIn(*search, message, progress);
  WipeStack();
  return wanted ? TryAll(*search, uint64_t{1} << effort, threads, progress) : std::nullopt;
}

}  // namespace leafsign
