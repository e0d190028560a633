#include "server/rpc/listener_probe.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "crypto/owned.h"
#include "server/state/anchor/heartbeat.h"

namespace leafsign {
namespace {

constexpr absl::Duration kCallInterval = absl::Seconds(2);
constexpr absl::Duration kPatience = absl::Seconds(5);

}  // namespace

Status ListenerProbe::Connect() {
  sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = {}};
  address_.socket_path.copy(local.sun_path, sizeof local.sun_path - 1);
  addrinfo wanted = {};
  wanted.ai_family = AF_UNIX;
  wanted.ai_addr = reinterpret_cast<sockaddr*>(&local);
  wanted.ai_addrlen = sizeof local;
  addrinfo* found = nullptr;
  const std::string host = address_.host.substr(address_.host.starts_with('[') ? 1 : 0);
  if (address_.tcp() && getaddrinfo(host.substr(0, host.find(']')).c_str(),
                                    std::to_string(address_.port).c_str(), nullptr, &found) != 0) {
    return outcome_;  // That says nothing of the listener.
  }
  const Owned<addrinfo, freeaddrinfo> owner(found);
  const addrinfo& target = found != nullptr ? *found : wanted;
  File link(socket(target.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "");
  if (link.descriptor() < 0 ||
      (connect(link.descriptor(), target.ai_addr, target.ai_addrlen) != 0 &&
       errno != EINPROGRESS)) {
    return SystemError("reach its own listener at", address_.Text());
  }
  socket_ = std::move(link);
  return outcome_;
}

// A listener that accepts the connection finds it ended, and closes it.
Status ListenerProbe::Check() {
  const absl::Duration waited = Uptime() - connected_at_;
  if (socket_.descriptor() < 0) {
    if (waited >= kCallInterval) {
      connected_at_ = Uptime();
      outcome_ = Connect();
      shutdown(socket_.descriptor(), SHUT_WR);
    }
    return outcome_;
  }
  pollfd answer = {socket_.descriptor(), POLLIN, 0};
  if (poll(&answer, 1, 0) == 1 || waited >= kPatience) {
    outcome_ =
        (answer.revents & (POLLIN | POLLERR)) == POLLIN
            ? absl::OkStatus()
            : Error(Code::kUnavailable,
                    "the listener at {} takes no connections; restart leafsignd", address_.Text());
    socket_ = {};
  }
  return outcome_;
}

}  // namespace leafsign
