// Finds out who is calling.
#pragma once

#include <grpcpp/server_context.h>

#include "common/mutex.h"
#include "server/access/rules_file.h"

namespace leafsign {

// Safe to call from several threads.
class Authenticator {
 public:
  // By its token if it sends one; otherwise as the socket's owner if `local`, or by its
  // certificate.
  StatusOr<CallerNames> Identify(const Rules& rules, const grpc::ServerContext& context,
                                 bool local);

 private:
  StatusOr<CallerNames> ByCertificate(const grpc::AuthContext& peer);
  bool HasExpired(const std::string& certificate);

  Mutex mutex_;
  std::map<std::string, absl::Time> expiries_
      ABSL_GUARDED_BY(mutex_);  // Parsing a certificate takes longer than signing.
};

}  // namespace leafsign
