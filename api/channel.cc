#include "api/channel.h"

#include <grpcpp/create_channel.h>

#include "api/rpc.h"

namespace leafsign {

StatusOr<std::shared_ptr<grpc::Channel>> NewChannel(const ChannelOptions& options) {
  std::shared_ptr<grpc::ChannelCredentials> credentials = grpc::InsecureChannelCredentials();
  if (options.tls) {
    ASSIGN_OR_RETURN(credentials, ClientTls(*options.tls));
  }
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is the time that one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   static_cast<int>(absl::ToInt64Milliseconds(options.connect_timeout)));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // https_proxy is set for the web's sake, and gRPC does not understand all of no_proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, secure_getenv("grpc_proxy") != nullptr ? 1 : 0);
  arguments.SetMaxReceiveMessageSize(-1);  // A key with many versions is long.
  return grpc::CreateCustomChannel(options.endpoint.ToConnectTo(), credentials, arguments);
}

}  // namespace leafsign
