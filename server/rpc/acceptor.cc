#include "server/rpc/acceptor.h"

#include <absl/strings/str_replace.h>
#include <linux/tcp.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

namespace leafsign {
namespace {

constexpr size_t kMostStrangers = 512;
constexpr uint64_t kMostBytesOfStrangers = uint64_t{16} << 20;  // Of all together.
constexpr uint64_t kBytesOfCall = 16 << 10;  // What gRPC holds for one, however few bytes began it.
constexpr uint64_t kBytesOfHandshake = 8 << 10;  // With a first call.
constexpr size_t kMostHeapGrowth = size_t{48} << 20;
// gRPC acts on all that one read brings, so a stranger's reads are kept small.
constexpr int kBufferOfStranger = 32 << 10;
constexpr int kBufferOfKnown = 4 << 20;
constexpr int kPollMilliseconds = 20;
constexpr int kLongestRest = 100;                    // Polls.
constexpr int kUnacknowledgedMilliseconds = 20'000;  // As gRPC's own listener has it.
constexpr std::string_view kTooMany = "there are too many TCP connections";

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

bool HasInode(int descriptor, ino_t inode) {
  struct stat facts = {};
  return fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode) && facts.st_ino == inode;
}

// A copy cannot turn into another file between the check and its use. Empty if gRPC has closed it.
File CopyOf(int descriptor, ino_t inode) {
  File copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "");
  return HasInode(copy.descriptor(), inode) ? std::move(copy) : File();
}

// From gRPC's name for a peer to HOST:PORT.
std::string NameOf(const std::string& peer) {
  return absl::StrReplaceAll(
      peer, {{"ipv4:", ""}, {"ipv6:", ""}, {"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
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
  for (auto bounded_at = std::chrono::steady_clock::now(); !stop.stop_requested();) {
    if (const auto now = std::chrono::steady_clock::now();
        now - bounded_at >= std::chrono::milliseconds(kPollMilliseconds)) {
      bounded_at = now;
      // New connections wait in the kernel while the event loop works off what the ended ones
      // began.
      bool swollen = BoundStrangers();
      for (int polls = 0; swollen && polls < kLongestRest; ++polls) {
        poll(nullptr, 0, kPollMilliseconds);
        swollen = HeapHasSwollen();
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
      } else if (Admit(connection.fd, peer)) {
        SetOption(connection.fd, IPPROTO_TCP, TCP_NODELAY, 1);
        SetOption(connection.fd, SOL_SOCKET, SO_RCVBUF, kBufferOfStranger);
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
    ForgetClosed();
  }
  if (crowded() && !strangers_.empty()) {
    const auto number_of = [](const auto& stranger) { return stranger.second.number; };
    Drop(std::ranges::min_element(strangers_, {}, number_of), kTooMany);
  }
  struct stat facts = {};
  if (descriptor >= descriptor_limit_ / 4 * 3 || fstat(descriptor, &facts) != 0) {
    NoteDrop(kTooMany);
    return false;
  }
  strangers_[fmt::format("{}:{}", peer.host(), peer.port())] = {descriptor, facts.st_ino,
                                                                ++accepted_};
  return true;
}

// gRPC makes a call of any 20 bytes of headers, and tells of none while more keep coming. It heeds
// its own limit on them only once the client has acknowledged that. So they show only in the heap.
bool Acceptor::HeapHasSwollen() {
  const auto now = std::chrono::steady_clock::now();
  const size_t heap = mallinfo2().uordblks;
  const bool after_pause = now - std::exchange(busy_at_, now) > std::chrono::seconds(1);
  least_heap_ = after_pause ? heap : std::min(least_heap_, heap);
  return heap - least_heap_ > kMostHeapGrowth;
}

// gRPC does not say how much of a message it holds, but that cannot be more than has come. The
// connections that have sent the most are ended first.
bool Acceptor::BoundStrangers() {
  const Lock lock(mutex_);
  ForgetClosed();
  std::multimap<uint64_t, Strangers::iterator> by_bytes;
  bool busy = false;
  for (auto stranger = strangers_.begin(); stranger != strangers_.end(); ++stranger) {
    tcp_info facts = {};
    socklen_t size = sizeof facts;
    getsockopt(stranger->second.descriptor, IPPROTO_TCP, TCP_INFO, &facts, &size);
    const uint64_t before = std::exchange(stranger->second.bytes, facts.tcpi_bytes_received);
    busy |= facts.tcpi_bytes_received > std::max(before, kBytesOfHandshake);
    const uint64_t calls = stranger->second.calls.use_count() - 1;
    by_bytes.emplace(facts.tcpi_bytes_received + calls * kBytesOfCall, stranger);
  }
  const bool swollen = busy && HeapHasSwollen();
  uint64_t total = 0;
  for (const auto& [bytes, stranger] : by_bytes) {
    total += bytes;
    if (total > kMostBytesOfStrangers || swollen) {
      Drop(stranger, "TCP connections without credentials have sent too much");
    }
  }
  return swollen;
}

void Acceptor::ForgetClosed() {
  std::erase_if(strangers_, [](const auto& stranger) {
    return !HasInode(stranger.second.descriptor, stranger.second.inode);
  });
}

// Unlike a shutdown, a connect to nowhere also discards what has come and has not been read.
void Acceptor::Drop(Strangers::iterator stranger, std::string_view why) {
  const File socket = CopyOf(stranger->second.descriptor, stranger->second.inode);
  if (socket.descriptor() >= 0) {
    const sockaddr nowhere = {AF_UNSPEC, {}};
    if (connect(socket.descriptor(), &nowhere, sizeof nowhere) != 0) {
      shutdown(socket.descriptor(), SHUT_RDWR);
    }
    NoteDrop(why);
  }
  strangers_.erase(stranger);
}

void Acceptor::NoteDrop(std::string_view why) {
  ++dropped_;
  if (warnings_.Allows()) {
    spdlog::warn("{}; {} have been dropped so far", why, dropped_.load());
  }
}

void Acceptor::NoteCredentials(const std::string& peer) {
  const Lock lock(mutex_);
  if (const auto known = strangers_.extract(NameOf(peer))) {
    const File socket = CopyOf(known.mapped().descriptor, known.mapped().inode);
    SetOption(socket.descriptor(), SOL_SOCKET, SO_RCVBUF, kBufferOfKnown);
    SetOption(socket.descriptor(), SOL_SOCKET, SO_BUF_LOCK, 0);  // From 5.14, Linux sizes it again.
  }
}

std::shared_ptr<const void> Acceptor::NoteCall(const std::string& peer) {
  const std::string name = NameOf(peer);
  const Lock lock(mutex_);
  const auto stranger = strangers_.find(name);
  return stranger != strangers_.end() ? stranger->second.calls : nullptr;
}

}  // namespace leafsign
