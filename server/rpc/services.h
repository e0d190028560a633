// The gRPC handlers, one service to a file.
#pragma once

#include <grpcpp/impl/service_type.h>

#include "server/rpc/gate.h"
#include "server/rpc/spool.h"

namespace leafsign {

std::unique_ptr<grpc::Service> MakeSignerService(const Gate& gate, SpoolSpace& spool_space);
std::unique_ptr<grpc::Service> MakeKeyService(const Gate& gate);
std::unique_ptr<grpc::Service> MakeStoreService(const Gate& gate);

}  // namespace leafsign
