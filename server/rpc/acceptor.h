// Accepts TCP connections for gRPC, whose own listener takes them until the process has no
// descriptor left for its store, and then stops for good.
#pragma once

#include <grpcpp/server_builder.h>

#include <map>
#include <thread>

#include "common/mutex.h"
#include "common/throttle.h"
#include "server/rpc/sockets.h"

namespace leafsign {

// Safe to call from several threads, once it has started.
class Acceptor {
 public:
  // It raises the process's limit on descriptors as far as it may.
  Acceptor();

  // On each of the host's addresses. It fills in a port of 0.
  Status Listen(Endpoint& endpoint);
  void Start(std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server);
  void Stop() { thread_ = {}; }

  // The connection from this peer, as gRPC names it, has carried a call with good credentials.
  // Until then it is a stranger's, and is ended when strangers are too many or have sent too much.
  void NoteCredentials(const std::string& peer);
  // Null unless the peer is a stranger. Then its call counts as memory held while the result lives.
  std::shared_ptr<const void> NoteCall(const std::string& peer);
  // How many have been refused or ended.
  uint64_t dropped() const { return dropped_; }

 private:
  struct Stranger {
    int descriptor;
    ino_t inode;  // gRPC closes the descriptor, and its number may then be any file's.
    uint64_t number;
    uint64_t bytes = 0;                                            // Received, at the last look.
    std::shared_ptr<const void> calls = std::make_shared<char>();  // Each has a copy.
  };
  using Strangers = std::map<std::string, Stranger>;  // By HOST:PORT.

  void Run(const std::stop_token& stop);
  bool Admit(int descriptor, const SocketAddress& peer);
  bool BoundStrangers();  // True if it has ended them all, for the heap's sake.
  bool HeapHasSwollen();
  void ForgetClosed() REQUIRES(mutex_);
  void Drop(Strangers::iterator stranger, std::string_view why) REQUIRES(mutex_);
  void NoteDrop(std::string_view why);

  int descriptor_limit_;
  std::vector<File> listeners_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
  std::atomic<uint64_t> dropped_ = 0;
  Throttle warnings_{std::chrono::seconds(10)};
  // Only Run uses these: the least heap in use while strangers have been busy, and when they last
  // were.
  size_t least_heap_ = 0;
  std::chrono::steady_clock::time_point busy_at_;
  Mutex mutex_;
  uint64_t accepted_ ABSL_GUARDED_BY(mutex_) = 0;
  Strangers strangers_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace leafsign
