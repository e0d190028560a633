// What the two ends of a call agree on beyond the .proto files.
#pragma once

#include <absl/time/clock.h>
#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include "common/status.h"
#include "leafsign/v1/signer_service.pb.h"

namespace leafsign {

// A status's reason travels as trailing metadata.
grpc::Status ToGrpc(const Status& status, grpc::ServerContext& context);
Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context);

v1::ItemError ToItemError(const Status& status);
Status FromItemError(const v1::ItemError& error);

inline std::chrono::system_clock::time_point DeadlineIn(absl::Duration time) {
  return absl::ToChronoTime(absl::Now() + time);
}

constexpr int kPingMilliseconds = 10'000;  // The pause between pings, and the wait for an answer.

// For a program's start. Keeps gRPC's and protobuf's own messages off standard error, unless
// GRPC_VERBOSITY is set.
void SetUpRpcLibraries();

}  // namespace leafsign
