#include "server/rpc/acceptor.h"

#include <absl/strings/str_replace.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/state/anchor/heartbeat.h"

namespace leafsign {
namespace {

constexpr size_t kMostStrangers = 512;
constexpr int kPollMilliseconds = 20;
constexpr int kUnacknowledgedMilliseconds = 20'000;  // As gRPC's own listener has it.
constexpr absl::Duration kWarningInterval = absl::Seconds(10);

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

bool HasInode(int descriptor, ino_t inode) {
  struct stat facts = {};
  return fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode) && facts.st_ino == inode;
}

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

Acceptor::Acceptor() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  descriptor_limit_ = static_cast<int>(std::min<rlim_t>(files.rlim_cur, INT_MAX));
}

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
  while (!stop.stop_requested()) {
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
      } else if (Admit(connection.fd, peer)) {
        SetOption(connection.fd, IPPROTO_TCP, TCP_NODELAY, 1);
        SetOption(connection.fd, IPPROTO_TCP, TCP_USER_TIMEOUT, kUnacknowledgedMilliseconds);
        server_->HandleNewConnection(&connection);
      } else {
        close(connection.fd);
      }
    }
  }
}

// A new descriptor has the lowest free number, which so tells how many are in use. From half of the
// limit on, a stranger must make way. The last quarter is for the store and the local socket alone.
bool Acceptor::Admit(int descriptor, const SocketAddress& peer) {
  const Lock lock(mutex_);
  const auto crowded = [&]() REQUIRES(mutex_) {
    return descriptor >= descriptor_limit_ / 2 || strangers_.size() >= kMostStrangers;
  };
  if (crowded()) {
    std::erase_if(strangers_, [](const auto& stranger) {
      return !HasInode(stranger.second.descriptor, stranger.second.inode);
    });
  }
  if (crowded()) {
    DropOldestStranger();
  }
  struct stat facts = {};
  if (descriptor >= descriptor_limit_ / 4 * 3 || fstat(descriptor, &facts) != 0) {
    NoteDrop();
    return false;
  }
  strangers_[fmt::format("{}:{}", peer.host(), peer.port())] = {descriptor, facts.st_ino,
                                                                ++accepted_};
  return true;
}

void Acceptor::DropOldestStranger() {
  const auto oldest = std::ranges::min_element(
      strangers_, {}, [](const auto& stranger) { return stranger.second.number; });
  if (oldest == strangers_.end()) {
    return;
  }
  // Through a copy, which cannot turn into another file between the check and the shutdown.
  const File copy(fcntl(oldest->second.descriptor, F_DUPFD_CLOEXEC, 0), "");
  if (HasInode(copy.descriptor(), oldest->second.inode)) {
    shutdown(copy.descriptor(), SHUT_RDWR);
    NoteDrop();
  }
  strangers_.erase(oldest);
}

void Acceptor::NoteDrop() {
  ++dropped_;
  if (Uptime() - warned_at_ >= kWarningInterval) {
    warned_at_ = Uptime();
    spdlog::warn("there are too many TCP connections; {} have been dropped so far",
                 dropped_.load());
  }
}

void Acceptor::NoteCredentials(const std::string& peer) {
  if (peer.starts_with("ipv")) {
    const std::string name = absl::StrReplaceAll(
        peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
    const Lock lock(mutex_);
    strangers_.erase(name);
  }
}

}  // namespace leafsign
