// Accepts TCP connections for gRPC, whose own listener takes them until the process has no
// descriptor left for its store, and then stops for good.
#pragma once

#include <absl/time/time.h>
#include <grpcpp/server_builder.h>

#include <map>
#include <thread>

#include "common/mutex.h"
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
  // Until then it is a stranger's, and makes way for a newer one when there are too many.
  void NoteCredentials(const std::string& peer);
  // How many have been refused or ended for that reason.
  uint64_t dropped() const { return dropped_; }

 private:
  struct Stranger {
    int descriptor;
    ino_t inode;  // gRPC closes the descriptor, and its number may then be any file's.
    uint64_t number;
  };

  void Run(const std::stop_token& stop);
  bool Admit(int descriptor, const SocketAddress& peer);
  void DropOldestStranger() REQUIRES(mutex_);
  void NoteDrop() REQUIRES(mutex_);

  int descriptor_limit_;
  std::vector<File> listeners_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
  std::atomic<uint64_t> dropped_ = 0;
  Mutex mutex_;
  uint64_t accepted_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time warned_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::map<std::string, Stranger> strangers_ ABSL_GUARDED_BY(mutex_);  // By HOST:PORT.
  std::jthread thread_;
};

}  // namespace leafsign
