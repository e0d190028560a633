// Accepts TCP connections for gRPC, whose own listener takes them until the process has no
// descriptor left for its store, and then stops for good.
#pragma once

#include <grpcpp/server_builder.h>

#include <thread>

#include "server/rpc/strangers.h"

namespace leafsign {

class Acceptor {
 public:
  // On each of the host's addresses. It fills in a port of 0.
  Status Listen(Endpoint& endpoint);
  void Start(std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server);
  void Stop() { thread_ = {}; }

  Strangers& strangers() { return strangers_; }

 private:
  void Run(const std::stop_token& stop);

  Strangers strangers_;
  std::vector<File> listeners_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
  std::jthread thread_;
};

}  // namespace leafsign
