// Finds out who is calling.
#pragma once

#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/server_context.h>

#include "common/mutex.h"
#include "server/access/rules_file.h"

namespace leafsign {

// Safe to call from several threads. As a TLS listener's processor, it turns strangers away before
// their calls get a thread or their messages are read.
class Authenticator final : public grpc::AuthMetadataProcessor {
 public:
  explicit Authenticator(const RulesFile& rules) : rules_(rules) {}

  // By its token if it sends one; otherwise by its certificate, or as the socket's owner.
  StatusOr<CallerNames> Identify(const grpc::ServerContext& context);

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* context,
                       OutputMetadata* consumed, OutputMetadata* response) override;

 private:
  StatusOr<CallerNames> ByCredentials(const InputMetadata& metadata, const grpc::AuthContext& peer);
  bool HasExpired(const std::string& certificate);

  const RulesFile& rules_;
  Mutex mutex_;
  std::map<std::string, absl::Time> expiries_
      ABSL_GUARDED_BY(mutex_);  // Parsing a certificate takes longer than signing.
};

// Logs that a call was turned away, unless that was last done within a second.
void LogDenial(std::string_view method, const Status& denial);

}  // namespace leafsign
