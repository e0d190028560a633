// The gRPC server and its sockets.
#pragma once

#include <grpcpp/server.h>

#include "api/endpoint.h"
#include "api/tls.h"
#include "server/rpc/acceptor.h"
#include "server/rpc/listener_probe.h"

namespace leafsign {

class Listeners {
 public:
  // Checks the addresses and the TLS files, and touches nothing.
  static StatusOr<Listeners> Plan(const std::vector<std::string>& addresses, const TlsFiles& tls);

  Status Start(std::span<const std::unique_ptr<grpc::Service>> services,
               const std::shared_ptr<grpc::AuthMetadataProcessor>& authenticator, int max_calls);

  Acceptor& acceptor() { return *acceptor_; }
  std::string Text() const;  // With the ports that were chosen.
  // Fails while a caller could not connect. It never waits, so call it about every second.
  Status Check();
  void SetHealth(bool signs, bool administers);
  void StopHealth();
  // For a process that is about to end.
  void Abandon();

 private:
  Listeners() = default;

  std::vector<Endpoint> addresses_;
  std::shared_ptr<grpc::ServerCredentials> tls_;
  std::string certificate_file_;
  absl::Time expiry_ = absl::InfiniteFuture();  // Of the last certificate that could be read there.
  std::vector<File> socket_claims_;
  std::vector<ListenerProbe> probes_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_ = std::make_unique<Acceptor>();
};

}  // namespace leafsign
