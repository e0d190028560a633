// Keeps a store open, does its background work and watches its health. After a failed write it
// closes the store and opens it afresh, as after a crash.
#pragma once

#include <absl/synchronization/notification.h>

#include <thread>

#include "common/mutex.h"
#include "server/operations/store.h"

namespace leafsign {

class Keeper {
 public:
  // The master key is used once, here.
  static StatusOr<std::unique_ptr<Keeper>> Open(StoreOptions options,
                                                const MasterKeyOptions& master);
  ~Keeper() { StopThreads(); }

  // A store that is paused or full cannot sign, but can take the calls that mend that.
  struct Health {
    bool signs = true;
    bool administers = true;
    bool operator==(const Health&) const = default;
  };
  // `on_health` is told at once, and whenever that changes.
  void Start(std::function<void(Health)> on_health);
  // Once no call is under way.
  Status Stop();

  // While the disk is failing, this is a closed store: it still describes keys and verifies.
  std::shared_ptr<Store> store() const;

  // Why a signature would fail, apart from a pause and the keys' own states.
  Status Failure() const;
  Health health() const;
  void NoteListeners(Status outcome);

 private:
  Keeper() = default;
  void Repeat(absl::Duration interval, std::function<void()> chore);
  void ReportHealth();
  void Tend();
  void Reopen(absl::Duration& pause, Status failure);
  void Probe();
  void Build() const;
  void Follow();
  void StopThreads();

  StoreOptions options_;
  Unlock unlock_;
  std::function<void(Health)> on_health_;
  bool in_touch_ = true;  // Only Follow uses it.
  Mutex reporting_;
  std::string logged_ ABSL_GUARDED_BY(reporting_);  // Why it does not sign.
  absl::Time logged_at_ ABSL_GUARDED_BY(reporting_);
  std::optional<Health> reported_ ABSL_GUARDED_BY(reporting_);
  mutable Mutex mutex_;
  std::shared_ptr<Store> store_ ABSL_GUARDED_BY(mutex_);
  Status probed_ ABSL_GUARDED_BY(mutex_);
  Status listeners_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stopping_;
  std::vector<std::jthread> threads_;
};

}  // namespace leafsign
