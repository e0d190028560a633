#include "server/operations/keeper.h"

#include <spdlog/spdlog.h>

#include "server/operations/generation.h"
#include "server/operations/key_status.h"
#include "server/operations/repair.h"

namespace leafsign {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr absl::Duration kHeadInterval = absl::Seconds(1);
constexpr absl::Duration kFollowInterval = absl::Milliseconds(250);  // A small part of the lease.
constexpr absl::Duration kProbeInterval = absl::Seconds(5);
constexpr absl::Duration kLongestPause = absl::Seconds(5);
// A store that fails again within this time has not recovered, so the pauses keep growing.
constexpr absl::Duration kProbation = absl::Seconds(10);

}  // namespace

StatusOr<std::unique_ptr<Keeper>> Keeper::Open(StoreOptions options,
                                               const MasterKeyOptions& master) {
  std::unique_ptr<Keeper> keeper(new Keeper);
  keeper->options_ = std::move(options);
  MasterKey master_key(master);
  const auto unlock_and_remember = [&](const stored::WrappedStoreKey& wrapped) {
    const StatusOr<std::shared_ptr<const Keyring>> keyring = master_key.Unwrap(wrapped);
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

void Keeper::Start(std::function<void(Health)> on_health) {
  on_health_ = std::move(on_health);
  ReportHealth();
  threads_.emplace_back([this] { Tend(); });
  Repeat(absl::ZeroDuration(), [this] { Build(); });
  Repeat(kHeadInterval / 4, [this] { GenerateUnattended(*store()); });
  Repeat(options_.shared_table ? kHeadInterval : kProbeInterval, [this] { Probe(); });
  if (options_.shared_table) {
    Repeat(kFollowInterval, [this] { Follow(); });
  }
}

void Keeper::Repeat(absl::Duration interval, std::function<void()> chore) {
  threads_.emplace_back([this, interval, chore = std::move(chore)] {
    while (!stopping_.WaitForNotificationWithTimeout(interval)) {
      chore();
    }
  });
}

void Keeper::StopThreads() {
  if (!stopping_.HasBeenNotified()) {
    stopping_.Notify();
  }
  if (const std::shared_ptr<Store> open = store()) {
    open->stopping() = true;
  }
  threads_.clear();
}

Status Keeper::Stop() {
  StopThreads();
  return store()->Settle();
}

Status Keeper::Failure() const {
  const std::shared_ptr<Store> open = store();
  RETURN_IF_ERROR(open->Health());
  RETURN_IF_ERROR(open->witness().CheckLastWrite());
  const Lock lock(mutex_);
  return probed_.ok() ? listeners_ : probed_;
}

Keeper::Health Keeper::health() const {
  return {Failure().ok() && WhyStopped(*store()).empty(), store()->CheckWritable().ok()};
}

void Keeper::NoteListeners(Status outcome) {
  const Lock lock(mutex_);
  listeners_ = std::move(outcome);
}

void Keeper::ReportHealth() {
  const Lock lock(reporting_);
  const Status failure = Failure();
  const std::string cause = failure.ok() ? WhyStopped(*store()) : MessageOf(failure);
  // A cause whose words keep changing must not flood the log.
  if (cause != logged_ &&
      (cause.empty() || logged_.empty() || Uptime() - logged_at_ > kLongestPause)) {
    cause.empty() ? spdlog::info("signing again") : spdlog::error("not signing: {}", cause);
    logged_ = cause;
    logged_at_ = Uptime();
  }
  if (const Health now = health(); now != std::exchange(reported_, now)) {
    on_health_(now);
  }
}

void Keeper::Tend() {
  absl::Duration pause = kTick;
  absl::Duration healthy_for;
  while (!stopping_.WaitForNotificationWithTimeout(kTick)) {
    store()->room().Refill();
    store()->witness_room().Refill();
    store()->scheduler().Sweep();
    ReportHealth();
    healthy_for += kTick;
    if (healthy_for % kHeadInterval == absl::ZeroDuration()) {
      store()->WitnessLedgerHead().IgnoreError();  // A failure shows in the store's health.
    }
    if (const Status failure = store()->fuse().Check(); !failure.ok()) {
      spdlog::error("{}; refusing to sign until it has been reopened", MessageOf(failure));
      ReportHealth();
      pause = healthy_for > kProbation ? kTick : pause;
      Reopen(pause, failure);
      healthy_for = absl::ZeroDuration();
    }
  }
}

void Keeper::Reopen(absl::Duration& pause, Status failure) {
  const std::shared_ptr<Store> broken = store();
  broken->Close();
  const auto reopen = [&]() -> Status {
    RETURN_IF_ERROR(IsDamage(failure)
                        ? RepairJournal(options_, unlock_, failure, broken->wrapped_store_key())
                        : absl::OkStatus());
    failure = absl::OkStatus();
    ASSIGN_OR_RETURN(std::shared_ptr<Store> reopened, Store::Open(options_, unlock_));
    RETURN_IF_ERROR(reopened->fuse().Check());
    const Lock lock(mutex_);
    store_ = std::move(reopened);
    store_->stopping() = stopping_.HasBeenNotified();
    probed_ = absl::OkStatus();
    return absl::OkStatus();
  };
  while (!stopping_.WaitForNotificationWithTimeout(pause)) {
    pause = std::min(2 * pause, kLongestPause);
    const Status reopened = reopen();
    if (reopened.ok()) {
      spdlog::info("the store is open again");
      return;
    }
    spdlog::error("cannot reopen the store yet: {}", MessageOf(reopened));
    broken->fuse().Blow(reopened).IgnoreError();
  }
}

void Keeper::Probe() {
  const std::shared_ptr<Store> open = store();
  Status outcome = open->Probe();
  const Lock lock(mutex_);
  // A blown fuse speaks for itself, and not for the next store.
  probed_ = open->fuse().Check().ok() ? std::move(outcome) : absl::OkStatus();
}

void Keeper::Follow() {
  const Status status = store()->Follow();
  if (std::exchange(in_touch_, status.ok()) != status.ok()) {
    status.ok() ? spdlog::info("etcd answers again") : spdlog::error("{}", MessageOf(status));
  }
}

void Keeper::Build() const {
  const Status status =
      store()->builder().Work(kTick, [&] { return stopping_.HasBeenNotified(); }).status();
  if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsResourceExhausted(status)) {
    spdlog::error("cannot build a tree: {}", MessageOf(status));
  }
}

}  // namespace leafsign
