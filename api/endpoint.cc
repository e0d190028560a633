#include "api/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <sys/un.h>

#include <algorithm>

namespace leafsign {
namespace {

bool IsHost(std::string_view host) {
  const bool ipv6 = host.starts_with('[') && host.ends_with(']');
  const std::string_view marks = ipv6 ? "[:.]" : "._-";
  return !host.empty() && std::ranges::all_of(host, [&](char c) {
    return absl::ascii_isalnum(c) || marks.find(c) != std::string_view::npos;
  });
}

}  // namespace

StatusOr<Endpoint> Endpoint::Parse(std::string_view text) {
  Endpoint address;
  const std::string_view scheme = text.starts_with("unix://") ? "unix://" : "unix:";
  if (text.starts_with(scheme) && text != scheme) {
    address.socket_path = text.substr(scheme.size());
    constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
    if (address.socket_path.size() > kLongestPath) {
      return Error(Code::kInvalidArgument, "the socket path {} is over the limit of {} bytes",
                   Quoted(address.socket_path), kLongestPath);
    }
    return address;
  }
  const size_t colon = text.rfind(':');
  address.host = text.substr(0, colon);
  if (colon == std::string_view::npos || !IsHost(address.host) ||
      !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX) {
    return Error(Code::kInvalidArgument, "the address {} is neither unix:PATH nor HOST:PORT",
                 Quoted(text));
  }
  return address;
}

std::string Endpoint::Text() const {
  return tcp() ? fmt::format("{}:{}", host, port) : "unix:" + Printable(socket_path);
}

std::string Endpoint::ToListenOn() const {
  std::string escaped = "unix:";
  for (const char c : socket_path) {
    escaped += absl::ascii_isalnum(c) ? std::string(1, c)
                                      : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return tcp() ? Text() : escaped;
}

std::string Endpoint::ToConnectTo() const { return tcp() ? "dns:///" + Text() : ToListenOn(); }

}  // namespace leafsign
