#include "server/rpc/listeners.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <future>

#include "api/limits.h"
#include "api/rpc.h"
#include "server/rpc/socket_claim.h"

namespace leafsign {
namespace {

// Threads that wait for calls. With gRPC's default of two, it makes and ends a thread for most
// calls.
constexpr int kIdleThreads = 64;
// A client must shake hands again after this, and so feels a change of the client authorities.
constexpr int kConnectionAgeMilliseconds = 10 * 60 * 1000;
// For responses to leave.
constexpr std::chrono::milliseconds kFlushTime{100};

}  // namespace

StatusOr<Listeners> Listeners::Plan(const std::vector<std::string>& addresses,
                                    const TlsFiles& tls) {
  Listeners listeners;
  for (const std::string& text : addresses) {
    ASSIGN_OR_RETURN(const Endpoint address, Endpoint::Parse(text));
    if (address.tcp() && tls.certificate.empty()) {
      return Error(Code::kInvalidArgument,
                   "plain TCP is refused; to listen on {}, give --tls-cert and --tls-key",
                   address.Text());
    }
    if (address.tcp() && !listeners.tls_) {
      ASSIGN_OR_RETURN(listeners.tls_, ServerTls(tls));
      listeners.certificate_file_ = tls.certificate;
    }
    listeners.addresses_.push_back(address);
  }
  return listeners;
}

Status Listeners::Start(std::span<const std::unique_ptr<grpc::Service>> services,
                        const std::shared_ptr<grpc::AuthMetadataProcessor>& authenticator,
                        int max_calls) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> door;
  if (tls_) {
    tls_->SetAuthMetadataProcessor(authenticator);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, kConnectionAgeMilliseconds);
    door = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, tls_);
  }
  for (Endpoint& address : addresses_) {
    if (address.tcp()) {
      RETURN_IF_ERROR(acceptor_->Listen(address));
    } else {
      ASSIGN_OR_RETURN(socket_claims_.emplace_back(), ClaimSocketPath(address.socket_path));
      builder.AddListeningPort(address.ToListenOn(), grpc::InsecureServerCredentials());
    }
  }
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kPingMilliseconds / 2);
  // Above our own limit, so that a message just over that gets our own error.
  builder.SetMaxReceiveMessageSize(2 * kLargestMessage);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(2 * (max_calls + kIdleThreads)));
  for (const std::unique_ptr<grpc::Service>& service : services) {
    builder.RegisterService(service.get());
  }
  const mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);  // Gives a socket mode 0600.
  server_ = builder.BuildAndStart();
  umask(mask);
  if (!server_) {
    return Error(Code::kUnavailable, "cannot listen on {}; give --listen another path", Text());
  }
  if (door) {
    acceptor_->Start(std::move(door));
  }
  for (const Endpoint& address : addresses_) {
    probes_.emplace_back(address);
  }
  return absl::OkStatus();
}

std::string Listeners::Text() const {
  std::string text;
  for (const Endpoint& address : addresses_) {
    text += (text.empty() ? "" : " and ") + address.Text();
  }
  return text;
}

Status Listeners::Check() {
  Status outcome;
  for (ListenerProbe& probe : probes_) {
    outcome.Update(probe.Check());
  }
  // gRPC too keeps the last certificate while the file cannot be read.
  if (const StatusOr<absl::Time> expiry = ExpiryIn(certificate_file_); expiry.ok()) {
    expiry_ = *expiry;
  }
  return expiry_ < absl::Now() ? Expired(certificate_file_) : outcome;
}

void Listeners::SetHealth(bool signs, bool administers) {
  grpc::HealthCheckServiceInterface& health = *server_->GetHealthCheckService();
  health.SetServingStatus("", signs);
  health.SetServingStatus("leafsign.v1.SignerService", signs);
  health.SetServingStatus("leafsign.v1.KeyService", administers);
  health.SetServingStatus("leafsign.v1.StoreService", administers);
}

void Listeners::StopHealth() { server_->GetHealthCheckService()->Shutdown(); }

// Whatever its deadline, gRPC's shutdown waits up to 20 seconds for an idle client to answer a
// ping. The process need not wait with it.
void Listeners::Abandon() {
  acceptor_->Stop();
  std::packaged_task<void()> shut_down(
      [&] { server_->Shutdown(std::chrono::system_clock::now() + kFlushTime); });
  const std::future<void> done = shut_down.get_future();
  std::thread(std::move(shut_down)).detach();
  done.wait_for(kFlushTime);
  for (const Endpoint& address : addresses_) {
    if (!address.tcp()) {
      unlink(address.socket_path.c_str());
    }
  }
}

}  // namespace leafsign
