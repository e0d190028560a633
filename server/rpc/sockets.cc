#include "server/rpc/sockets.h"

#include <absl/strings/strip.h>
#include <netdb.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "crypto/owned.h"

namespace leafsign {

std::string SocketAddress::host() const {
  std::array<char, NI_MAXHOST> text = {};
  getnameinfo(reinterpret_cast<const sockaddr*>(&storage), size, text.data(), text.size(), nullptr,
              0, NI_NUMERICHOST);
  return std::string(absl::StripPrefix(text.data(), "::ffff:"));
}

int SocketAddress::port() const {
  sockaddr_in start = {};  // An IPv6 address has its port in the same place.
  std::memcpy(&start, &storage, sizeof start);
  return ntohs(start.sin_port);
}

File SocketAddress::NewSocket() const {
  return {socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), ""};
}

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

std::vector<SocketAddress> Resolve(const Endpoint& endpoint) {
  std::vector<SocketAddress> addresses;
  const auto add = [&](const void* bytes, socklen_t size) {
    addresses.emplace_back().size = size;
    std::memcpy(addresses.back().get(), bytes, size);
  };
  if (!endpoint.tcp()) {
    sockaddr_un local = {AF_UNIX, {}};
    endpoint.socket_path.copy(local.sun_path, sizeof local.sun_path - 1);
    add(&local, sizeof local);
    return addresses;
  }
  const std::string host(absl::StripSuffix(absl::StripPrefix(endpoint.host, "["), "]"));
  addrinfo wanted = {};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found) == 0) {
    const Owned<addrinfo, freeaddrinfo> owner(found);
    for (; found != nullptr; found = found->ai_next) {
      add(found->ai_addr, found->ai_addrlen);
    }
  }
  return addresses;
}

}  // namespace leafsign
