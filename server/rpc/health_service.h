// grpc.health.v1.Health. gRPC's own would read a stranger's requests outside the gate's bounds.
#pragma once

#include "server/operations/keeper.h"
#include "server/rpc/methods.h"

namespace leafsign {

// Safe to call from several threads.
class HealthService {
 public:
  explicit HealthService(Methods& methods);

  void Set(Keeper::Health health);
  // From now on nothing is serving, and watches end.
  void Stop();
  // Brings each watch up to date, and ends those whose caller has gone.
  void TellWatchers();

 private:
  struct Watcher {
    AuthorizedCall* call;
    std::string service;
    int told = 0;  // A status.
    bool writing = false;
  };

  int StatusOf(std::string_view service) const REQUIRES(mutex_);
  // False once the watch has ended.
  bool Tell(Watcher& watcher) REQUIRES(mutex_);

  Mutex mutex_;
  Keeper::Health health_ ABSL_GUARDED_BY(mutex_) = {false, false};
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<Watcher> watchers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
