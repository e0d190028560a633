#include "client/cli/load.h"

#include <future>

#include "api/reasons.h"
#include "client/cli/progress.h"
#include "client/cli/text.h"

namespace leafsign {
namespace {

constexpr uint64_t kDefaultSeconds = 5;
constexpr uint64_t kBenchesInRemainder = 100;
constexpr absl::Duration kPauseAfterRefusal = absl::Milliseconds(100);

class Load {
 public:
  Load(Client& client, const std::string& key, uint64_t count, absl::Duration time)
      : client_(client), key_(key), count_(count), time_(time) {}

  // Makes one call after another, and returns the seconds that each signature took.
  StatusOr<std::vector<double>> Work() {
    std::vector<double> latencies;
    v1::SignRequest request;
    request.set_key(key_);
    for (uint64_t number = begun_++; number < count_ && !Over(); number = begun_++) {
      request.set_message(fmt::format("leafsign bench {:017}", number));
      Status status;
      do {
        const absl::Time start = absl::Now();
        status = client_.Sign(request).status();
        if (status.ok()) {
          latencies.push_back(absl::ToDoubleSeconds(absl::Now() - start));
        } else if (ReasonOf(status) == kQueueFull) {
          ++refusals_;
          absl::SleepFor(kPauseAfterRefusal);
        } else {
          failed_ = true;
          return status;
        }
      } while (!status.ok() && !Over());
    }
    return latencies;
  }

  absl::Duration elapsed() const { return absl::Now() - start_; }
  uint64_t refusals() const { return refusals_; }
  double progress() const {
    return std::max(static_cast<double>(begun_) / static_cast<double>(count_),
                    absl::FDivDuration(elapsed(), time_));
  }

 private:
  bool Over() const { return failed_ || elapsed() > time_; }

  Client& client_;
  const std::string& key_;
  uint64_t count_;
  absl::Duration time_;
  absl::Time start_ = absl::Now();
  std::atomic<uint64_t> begun_ = 0;
  std::atomic<uint64_t> refusals_ = 0;
  std::atomic<bool> failed_ = false;
};

// These are real signatures, so a stateful key gives up only a little unless the user says more.
StatusOr<uint64_t> MostSignatures(const v1::Key& key, const LoadFlags& flags) {
  const uint64_t count = flags.count.value_or(
      key.has_remaining() ? key.remaining() / kBenchesInRemainder : UINT64_MAX);
  if (count == 0) {
    return Error(Code::kFailedPrecondition,
                 "key {} has only {} signatures left; say with --count how many to spend",
                 Quoted(key.name()), key.remaining());
  }
  return count;
}

Status ReportLoad(Session& session, v1::DaemonBenchmark result, std::vector<double> latencies) {
  if (latencies.empty()) {
    return Error(Code::kResourceExhausted, "the daemon refused every call; its queue is full");
  }
  std::ranges::sort(latencies);
  const auto percentile = [&](size_t percent) {
    return latencies[(latencies.size() * percent + 99) / 100 - 1];
  };
  result.set_signatures(latencies.size());
  result.set_signatures_per_second(static_cast<double>(latencies.size()) / result.seconds());
  result.set_p50_seconds(percentile(50));
  result.set_p90_seconds(percentile(90));
  result.set_p99_seconds(percentile(99));
  result.set_max_seconds(percentile(100));
  return session.Report(
      result,
      Table({{"algorithm", result.algorithm()},
             {"code path", result.isa()},
             {"in flight", std::to_string(result.in_flight())},
             {"signatures", fmt::format("{} in {:.2f} s", result.signatures(), result.seconds())},
             {"refused", std::to_string(result.refusals())},
             {"rate", fmt::format("{:.1f} a second", result.signatures_per_second())},
             {"median", MillisecondsText(result.p50_seconds())},
             {"90th percentile", MillisecondsText(result.p90_seconds())},
             {"99th percentile", MillisecondsText(result.p99_seconds())},
             {"slowest", MillisecondsText(result.max_seconds())}}));
}

}  // namespace

Status LoadDaemon(Session& session, const LoadFlags& flags) {
  session.options().retry_for = absl::ZeroDuration();  // It would hide refusals.
  ASSIGN_OR_RETURN(Client * client, session.client());
  ASSIGN_OR_RETURN(const auto status, client->GetStatus());
  ASSIGN_OR_RETURN(const auto key, client->GetKey(flags.key));
  ASSIGN_OR_RETURN(const uint64_t count, MostSignatures(key.key(), flags));
  const bool timed = flags.seconds || !flags.count;
  Load load(
      *client, flags.key, count,
      timed ? absl::Seconds(flags.seconds.value_or(kDefaultSeconds)) : absl::InfiniteDuration());
  std::vector<std::future<StatusOr<std::vector<double>>>> workers;
  while (workers.size() < flags.in_flight) {
    workers.push_back(std::async(std::launch::async, &Load::Work, &load));
  }
  ProgressBar bar("Signing");
  std::vector<double> latencies;
  for (auto& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      bar.Show(load.progress());
    }
    ASSIGN_OR_RETURN(const std::vector<double> more, worker.get());
    latencies.insert(latencies.end(), more.begin(), more.end());
  }
  bar.Erase();
  v1::DaemonBenchmark result;
  result.set_algorithm(key.key().algorithm());
  result.set_isa(status.isa());
  result.set_in_flight(flags.in_flight);
  result.set_seconds(absl::ToDoubleSeconds(load.elapsed()));
  result.set_refusals(load.refusals());
  return ReportLoad(session, result, std::move(latencies));
}

}  // namespace leafsign
