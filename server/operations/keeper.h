// Keeps a store open, and does its background work. After a failed write it closes the store and
// opens it afresh, as after a crash.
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

  // `on_health` is told whenever the store ceases or begins to be able to sign.
  void Start(std::function<void(bool)> on_health);
  // Once no call is under way.
  Status Stop();

  // While the disk is failing, this is a closed store: it still describes keys and verifies.
  std::shared_ptr<Store> store() const;

 private:
  Keeper() = default;
  void Tend(const std::function<void(bool)>& on_health);
  void Reopen(absl::Duration& pause);
  void Build() const;
  void Follow() const;
  void StopThreads();

  StoreOptions options_;
  Unlock unlock_;
  mutable Mutex mutex_;
  std::shared_ptr<Store> store_ ABSL_GUARDED_BY(mutex_);
  absl::Notification stopping_;
  std::vector<std::jthread> threads_;
};

}  // namespace leafsign
