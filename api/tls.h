// TLS from PEM files, which are read again every second.
#pragma once

#include <absl/time/time.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include "common/status.h"

namespace leafsign {

// Any of them may be empty.
struct TlsFiles {
  std::string authorities;  // That the other end's certificate must come from.
  std::string certificate;  // With its chain.
  std::string private_key;
};

// With no authorities, it trusts the system's.
StatusOr<std::shared_ptr<grpc::ChannelCredentials>> ClientTls(const TlsFiles& files);
// With authorities, it checks the certificate of a client that shows one.
StatusOr<std::shared_ptr<grpc::ServerCredentials>> ServerTls(const TlsFiles& files);

// The infinite past if `pem` is no certificate.
absl::Time ExpiryOf(std::string_view pem);
StatusOr<absl::Time> ExpiryIn(const std::string& path);
Status Expired(const std::string& path);

}  // namespace leafsign
