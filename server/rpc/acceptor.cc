#include "server/rpc/acceptor.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

namespace leafsign {
namespace {

constexpr int kPollMilliseconds = 20;
constexpr int kLongestRest = 100;                    // Polls.
constexpr int kUnacknowledgedMilliseconds = 20'000;  // As gRPC's own listener has it.

// Holds no descriptor after a failure.
File ListenOn(SocketAddress& address) {
  File socket = address.NewSocket();
  SetOption(socket.descriptor(), SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(socket.descriptor(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const bool listening = bind(socket.descriptor(), address.get(), address.size) == 0 &&
                         listen(socket.descriptor(), SOMAXCONN) == 0 &&
                         getsockname(socket.descriptor(), address.get(), &address.size) == 0;
  return listening ? std::move(socket) : File();
}

}  // namespace

Status Acceptor::Listen(Endpoint& endpoint) {
  // Either way to say "every address" takes both IP versions, if the machine has them.
  const bool every = endpoint.host == "0.0.0.0" || endpoint.host == "[::]";
  const size_t before = listeners_.size();
  for (const std::string& host :
       every ? std::vector<std::string>{"[::]", "0.0.0.0"} : std::vector{endpoint.host}) {
    for (const SocketAddress& found : Resolve({.host = host})) {
      for (SocketAddress& address : Resolve({.host = found.host(), .port = endpoint.port})) {
        if (File socket = ListenOn(address); socket.descriptor() >= 0) {
          listeners_.push_back(std::move(socket));
          endpoint.port = address.port();
        }
      }
    }
    if (listeners_.size() > before) {
      return absl::OkStatus();
    }
  }
  return Error(Code::kUnavailable,
               "cannot listen on {}; give --listen a free address of this machine",
               endpoint.Text());
}

void Acceptor::Start(std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server) {
  server_ = std::move(server);
  thread_ = std::jthread(std::bind_front(&Acceptor::Run, this));
}

void Acceptor::Run(const std::stop_token& stop) {
  std::vector<pollfd> waits;
  for (const File& listener : listeners_) {
    waits.push_back({listener.descriptor(), POLLIN, 0});
  }
  for (auto bounded_at = std::chrono::steady_clock::now(); !stop.stop_requested();) {
    if (const auto now = std::chrono::steady_clock::now();
        now - bounded_at >= std::chrono::milliseconds(kPollMilliseconds)) {
      bounded_at = now;
      // New connections wait in the kernel while the event loop works off what the ended ones
      // began.
      bool swollen = strangers_.Bound();
      for (int polls = 0; swollen && polls < kLongestRest; ++polls) {
        poll(nullptr, 0, kPollMilliseconds);
        swollen = strangers_.HeapHasSwollen();
      }
    }
    if (poll(waits.data(), waits.size(), kPollMilliseconds) <= 0) {
      continue;
    }
    for (const pollfd& wait : waits) {
      SocketAddress peer;
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.listener_fd = wait.fd;
      connection.fd = accept4(wait.fd, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (connection.fd < 0) {
        poll(nullptr, 0, errno == EAGAIN || errno == ECONNABORTED ? 0 : kPollMilliseconds);
      } else if (strangers_.Admit(connection.fd, peer)) {
        SetOption(connection.fd, IPPROTO_TCP, TCP_NODELAY, 1);
        SetOption(connection.fd, IPPROTO_TCP, TCP_USER_TIMEOUT, kUnacknowledgedMilliseconds);
        server_->HandleNewConnection(&connection);
      } else {
        close(connection.fd);
      }
    }
  }
}

}  // namespace leafsign
