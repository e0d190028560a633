// The TCP connections that have not yet carried a call with good credentials, and the bounds on
// them.
#pragma once

#include <map>

#include "common/mutex.h"
#include "common/throttle.h"
#include "server/rpc/sockets.h"

namespace leafsign {

class Strangers {
 public:
  // It raises the process's limit on descriptors as far as it may.
  Strangers();

  // These three are for the accepting thread. Admit is false for a connection that must be closed.
  bool Admit(int descriptor, const SocketAddress& peer);
  // Ends those that have sent too much. True if it has ended them all, for the heap's sake.
  bool Bound();
  bool HeapHasSwollen();

  // These two take gRPC's name for a peer. The result is null unless that is a stranger, whose call
  // counts as memory held while the result lives.
  std::shared_ptr<const void> NoteCall(const std::string& peer);
  void NoteCredentials(const std::string& peer);

  uint64_t dropped() const { return dropped_; }  // Refused or ended.

 private:
  struct Connection {
    int descriptor;
    ino_t inode;  // gRPC closes the descriptor, and its number may then be any file's.
    uint64_t number;
    uint64_t bytes = 0;                                            // Received, at the last look.
    std::shared_ptr<const void> calls = std::make_shared<char>();  // Each has a copy.
  };
  using Connections = std::map<std::string, Connection>;  // By HOST:PORT.

  void ForgetClosed() REQUIRES(mutex_);
  void Drop(Connections::iterator stranger, std::string_view why) REQUIRES(mutex_);
  void NoteDrop(std::string_view why);

  int descriptor_limit_;
  std::atomic<uint64_t> dropped_ = 0;
  Throttle warnings_{std::chrono::seconds(10)};
  // The least heap in use while strangers have been busy, and when they last were.
  size_t least_heap_ = 0;
  std::chrono::steady_clock::time_point busy_at_;
  Mutex mutex_;
  uint64_t accepted_ ABSL_GUARDED_BY(mutex_) = 0;
  Connections connections_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
