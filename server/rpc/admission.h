// The calls that are under way, and the bound on them.
#pragma once

#include <absl/time/time.h>
#include <grpcpp/server_context.h>

#include <condition_variable>
#include <list>
#include <map>

#include "common/mutex.h"
#include "common/status.h"

namespace leafsign {

// Safe to call from several threads.
class Admission {
 public:
  struct Entry {
    grpc::ServerContext* context;
    std::string caller;
    std::string group;  // Some of that caller's calls, such as those on one key.
    int64_t places;
    // While the call waits for its client to send or to receive.
    absl::Time waiting_since = absl::InfiniteFuture();
  };
  using Handle = std::list<Entry>::iterator;

  explicit Admission(int64_t places) : free_places_(places) {}

  // A group may take more places only while it holds fewer than are free. Of 256 places, one group
  // can so take 128, and two can take 85 each, which always leaves room for a newcomer. All of one
  // caller's groups together stop at four times what is free, which is 205.
  StatusOr<Handle> Enter(Entry entry);
  void Leave(Handle call);

  void SetWaiting(Handle call, bool waiting);
  void CancelThoseWaiting(absl::Duration longer_than);

  // Refuses new calls, cancels those that outlast `patience`, and returns when none is left.
  void Close(absl::Duration patience);

 private:
  int64_t HeldBy(const std::string& holder) const REQUIRES(mutex_);
  void Count(const Entry& entry, int64_t places) REQUIRES(mutex_);

  Mutex mutex_;
  std::condition_variable emptied_;
  std::list<Entry> calls_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, int64_t> held_ ABSL_GUARDED_BY(mutex_);  // By caller, and by group.
  int64_t free_places_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace leafsign
