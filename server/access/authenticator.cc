#include "server/access/authenticator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "api/tls.h"
#include "server/access/tokens.h"

namespace leafsign {
namespace {

constexpr const char* kAuthorization = "authorization";
// Probes and load balancers have no credentials.
constexpr const char* kHealthCheck = "/grpc.health.v1.Health/Check";
constexpr size_t kLongestName = 2048;  // Of a SPIFFE ID.
constexpr size_t kMostCertificates = 1024;

std::string_view View(const grpc::string_ref& text) { return {text.data(), text.size()}; }

StatusOr<CallerNames> ByToken(const Rules& rules, std::string_view header) {
  constexpr std::string_view kScheme = "bearer ";
  if (absl::StartsWithIgnoreCase({header.data(), header.size()},
                                 {kScheme.data(), kScheme.size()})) {
    const auto token = rules.tokens.find(HashOfToken(header.substr(kScheme.size())));
    if (token != rules.tokens.end()) {
      return CallerNames{token->second};
    }
  }
  return Error(Code::kUnauthenticated,
               "the bearer token is unknown; ask for a [[token]] in the daemon's config");
}

CallerNames NamesInCertificate(const grpc::AuthContext& peer) {
  CallerNames names;
  for (const grpc::string_ref& uri : peer.FindPropertyValues(GRPC_PEER_URI_PROPERTY_NAME)) {
    names.push_back(fmt::format("uri:{}", View(uri)));
  }
  for (const grpc::string_ref& host : peer.FindPropertyValues(GRPC_PEER_DNS_PROPERTY_NAME)) {
    names.push_back(absl::AsciiStrToLower(fmt::format("dns:{}", View(host))));
  }
  std::erase_if(names, [](const std::string& name) {
    return name.size() > kLongestName || !std::ranges::all_of(name, absl::ascii_isgraph);
  });
  return names;
}

}  // namespace

// A connection may outlast the certificate that opened it.
bool Authenticator::HasExpired(const std::string& certificate) {
  const Lock lock(mutex_);
  if (expiries_.size() > kMostCertificates) {
    expiries_.clear();
  }
  const auto [expiry, unknown] = expiries_.try_emplace(certificate);
  if (unknown) {
    expiry->second = ExpiryOf(certificate);
  }
  return expiry->second < absl::Now();
}

StatusOr<CallerNames> Authenticator::ByCredentials(const InputMetadata& metadata,
                                                   const grpc::AuthContext& peer) {
  if (const auto header = metadata.find(kAuthorization); header != metadata.end()) {
    return ByToken(*rules_.rules(), View(header->second));
  }
  const auto certificates = peer.FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  if (certificates.empty()) {
    return Error(Code::kUnauthenticated, "a client certificate or a bearer token is needed");
  }
  if (HasExpired(std::string(View(certificates.front())))) {
    return Error(Code::kUnauthenticated, "the client certificate has expired; renew it");
  }
  CallerNames names = NamesInCertificate(peer);
  if (names.empty()) {
    return Error(Code::kUnauthenticated,
                 "the client certificate needs a URI or DNS name in its subjectAltName");
  }
  return names;
}

StatusOr<CallerNames> Authenticator::Identify(const grpc::ServerContext& context) {
  if (context.peer().starts_with("unix:") && !context.client_metadata().contains(kAuthorization)) {
    return CallerNames{std::string(kLocalCaller)};
  }
  return ByCredentials(context.client_metadata(), *context.auth_context());
}

grpc::Status Authenticator::Process(const InputMetadata& metadata, grpc::AuthContext* context,
                                    OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) {
  const auto path = metadata.find(":path");
  const std::string_view method = path == metadata.end() ? "" : View(path->second);
  const Status status =
      method == kHealthCheck ? absl::OkStatus() : ByCredentials(metadata, *context).status();
  if (!status.ok()) {
    LogDenial(method, status);
  }
  return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
}

void LogDenial(std::string_view method, const Status& denial) {
  static std::atomic<int64_t> last_second = 0;
  const int64_t second = absl::ToUnixSeconds(absl::Now());
  if (last_second.exchange(second) != second) {
    spdlog::warn("refused {}: {}", Quoted(method), MessageOf(denial));
  }
}

}  // namespace leafsign
