#include "server/operations/keeper.h"

#include <spdlog/spdlog.h>

namespace leafsign {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr absl::Duration kHeadInterval = absl::Seconds(1);
constexpr absl::Duration kFollowInterval = absl::Milliseconds(250);  // A small part of the lease.
constexpr absl::Duration kLongestPause = absl::Seconds(5);
// A store that fails again within this time has not recovered, so the pauses keep growing.
constexpr absl::Duration kProbation = absl::Seconds(10);

}  // namespace

StatusOr<std::unique_ptr<Keeper>> Keeper::Open(StoreOptions options,
                                               const MasterKeyOptions& master) {
  std::unique_ptr<Keeper> keeper(new Keeper);
  keeper->options_ = std::move(options);
  const auto unlock_and_remember = [&](const stored::WrappedStoreKey& wrapped) {
    const StatusOr<std::shared_ptr<const Keyring>> keyring = MasterKey(master).Unwrap(wrapped);
    keeper->unlock_ = [keyring,
                       known = wrapped.SerializeAsString()](const stored::WrappedStoreKey& now) {
      return now.SerializeAsString() == known
                 ? keyring
                 : Error(Code::kFailedPrecondition,
                         "the journal now has another master key; restart leafsignd");
    };
    return keyring;
  };
  ASSIGN_OR_RETURN(auto store, Store::Open(keeper->options_, unlock_and_remember));
  const Lock lock(keeper->mutex_);
  keeper->store_ = std::move(store);
  return keeper;
}

std::shared_ptr<Store> Keeper::store() const {
  const Lock lock(mutex_);
  return store_;
}

void Keeper::Start(std::function<void(bool)> on_health) {
  threads_.emplace_back([this, on_health = std::move(on_health)] { Tend(on_health); });
  threads_.emplace_back([this] { Build(); });
  if (options_.shared_table) {
    threads_.emplace_back([this] { Follow(); });
  }
}

void Keeper::StopThreads() {
  if (!stopping_.HasBeenNotified()) {
    stopping_.Notify();
  }
  threads_.clear();
}

Status Keeper::Stop() {
  StopThreads();
  return store()->Settle();
}

void Keeper::Tend(const std::function<void(bool)>& on_health) {
  absl::Duration pause = kTick;
  absl::Duration healthy_for;
  bool healthy = true;
  const auto report_health = [&] {
    if (store()->Health().ok() != healthy) {
      healthy = !healthy;
      on_health(healthy);
    }
  };
  while (!stopping_.WaitForNotificationWithTimeout(kTick)) {
    report_health();
    healthy_for += kTick;
    if (healthy_for % kHeadInterval == absl::ZeroDuration()) {
      store()->WitnessLedgerHead().IgnoreError();  // A failure shows in the store's health.
    }
    if (const Status failure = store()->fuse().Check(); !failure.ok()) {
      spdlog::error("{}; refusing to sign until it has been reopened", MessageOf(failure));
      report_health();
      pause = healthy_for > kProbation ? kTick : pause;
      Reopen(pause);
      healthy_for = absl::ZeroDuration();
    }
  }
}

void Keeper::Reopen(absl::Duration& pause) {
  const std::shared_ptr<Store> broken = store();
  broken->Close();
  while (!stopping_.WaitForNotificationWithTimeout(pause)) {
    pause = std::min(2 * pause, kLongestPause);
    StatusOr<std::shared_ptr<Store>> reopened = Store::Open(options_, unlock_);
    if (reopened.ok()) {
      spdlog::info("the store is open again");
      const Lock lock(mutex_);
      store_ = *std::move(reopened);
      return;
    }
    spdlog::error("cannot reopen the store yet: {}", MessageOf(reopened.status()));
    broken->fuse().Blow(reopened.status()).IgnoreError();
  }
}

void Keeper::Follow() const {
  bool in_touch = true;
  while (!stopping_.WaitForNotificationWithTimeout(kFollowInterval)) {
    const Status status = store()->Follow();
    if (std::exchange(in_touch, status.ok()) != status.ok()) {
      status.ok() ? spdlog::info("etcd answers again") : spdlog::error("{}", MessageOf(status));
    }
  }
}

void Keeper::Build() const {
  const auto stopping = [&] { return stopping_.HasBeenNotified(); };
  while (!stopping()) {
    const Status status = store()->builder().Work(kTick, stopping).status();
    if (absl::IsInternal(status) || absl::IsDataLoss(status)) {
      spdlog::error("cannot build a tree: {}", MessageOf(status));
    }
  }
}

}  // namespace leafsign
