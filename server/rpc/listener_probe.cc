#include "server/rpc/listener_probe.h"

#include <poll.h>

#include "server/rpc/sockets.h"
#include "server/state/anchor/heartbeat.h"

namespace leafsign {
namespace {

constexpr absl::Duration kCallInterval = absl::Seconds(2);
constexpr absl::Duration kPatience = absl::Seconds(5);

}  // namespace

Status ListenerProbe::Connect() {
  std::vector<SocketAddress> targets = Resolve(address_);
  if (targets.empty()) {
    return outcome_;  // That says nothing of the listener.
  }
  // A name may have addresses that could not be listened on, so each has its turn after a failure.
  SocketAddress& target = targets[(outcome_.ok() ? tried_ : ++tried_) % targets.size()];
  File link = target.NewSocket();
  if (link.descriptor() < 0 ||
      (connect(link.descriptor(), target.get(), target.size) != 0 && errno != EINPROGRESS)) {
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
