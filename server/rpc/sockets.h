// The system's addresses for an endpoint.
#pragma once

#include <sys/socket.h>

#include <vector>

#include "api/endpoint.h"
#include "common/file.h"

namespace leafsign {

struct SocketAddress {
  sockaddr_storage storage = {};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  // These two are for TCP. The host has no brackets, and an IPv4 one is never in IPv6's form.
  std::string host() const;
  int port() const;
  // It does not block, and holds no descriptor after a failure.
  File NewSocket() const;
};

// For an option that the socket can do without.
void SetOption(int socket, int level, int option, int value);

// Empty if the host cannot be found.
std::vector<SocketAddress> Resolve(const Endpoint& endpoint);

}  // namespace leafsign
