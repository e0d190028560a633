#include "client/server.h"

#include "api/reasons.h"
#include "api/rpc.h"

namespace leafsign {
namespace {

constexpr absl::Duration kBriefTimeout = absl::Seconds(3);
constexpr absl::Duration kLengthyTimeout = absl::Hours(24);
// A slow source must not look like a client that has stalled.
constexpr absl::Duration kLongestGathering = absl::Milliseconds(100);

std::optional<TlsFiles> TlsFor(const Endpoint& endpoint, const ClientOptions& options) {
  if (!endpoint.tcp()) {
    return std::nullopt;
  }
  return TlsFiles{options.server_ca, options.client_cert, options.client_key};
}

}  // namespace

Server::Server(const Endpoint& endpoint, const ClientOptions& options, TokenFile& token)
    : endpoint_(endpoint),
      options_(options),
      token_(token),
      channel_({endpoint, TlsFor(endpoint, options), kConnectTimeout}) {}

Status Server::InLargePieces(const ChunkSource& source, std::string& piece,
                             const std::function<Status()>& send) {
  absl::Time sent_at = absl::Now();
  const auto flush = [&] {
    Status sent = piece.empty() ? absl::OkStatus() : send();
    piece.clear();
    sent_at = absl::Now();
    return sent;
  };
  RETURN_IF_ERROR(source([&](std::string_view bytes) -> Status {
    while (piece.size() + bytes.size() >= kLargestChunk) {
      const size_t room = kLargestChunk - piece.size();
      piece += bytes.substr(0, room);
      bytes.remove_prefix(room);
      RETURN_IF_ERROR(flush());
    }
    piece += bytes;
    return absl::Now() - sent_at < kLongestGathering ? absl::OkStatus() : flush();
  }));
  return flush();
}

absl::Duration Server::TimeoutFor(Patience patience) const {
  if (patience == Patience::kBrief) {
    return std::min(kBriefTimeout, options_.timeout.value_or(kBriefTimeout));
  }
  return options_.timeout.value_or(patience == Patience::kLengthy ? kLengthyTimeout
                                                                  : ClientOptions::kUsualTimeout);
}

bool Server::IsReplica() {
  const auto status = Unary(&StoreStub::GetStatus, v1::GetStatusRequest(), Patience::kBrief);
  return status.ok() && status->cluster().slots() > 1;
}

Status Server::Silence(absl::Duration time) const {
  return Error(Code::kDeadlineExceeded,
               "{} did not answer within {}; it may be frozen, overloaded or cut off, or need a "
               "longer --timeout-seconds",
               Name(), absl::FormatDuration(time));
}

Status Server::Call(Patience patience,
                    const std::function<grpc::Status(Stubs&, grpc::ClientContext&)>& attempt) {
  if (patience == Patience::kBrief &&
      absl::Now() - absl::FromUnixNanos(silent_at_) < kBriefTimeout) {
    return Silence(
        TimeoutFor(patience));  // One wait is enough for questions that can go unanswered.
  }
  grpc::ClientContext context;
  context.set_deadline(DeadlineIn(TimeoutFor(patience)));
  if (const std::string token = token_.token(); !token.empty()) {
    context.AddMetadata("authorization", "Bearer " + token);
  }
  const auto link = channel_.link();
  Status status = FromGrpc(attempt(link->stubs, context), context);
  if (!IsUnanswered(status) || ReasonOf(status) == kStoreUnavailable) {
    return status;
  }
  link->failed = true;
  if (absl::IsDeadlineExceeded(status)) {
    silent_at_ = absl::GetCurrentTimeNanos();
    return Silence(TimeoutFor(patience));
  }
  return Error(Code::kUnavailable, "no connection to {} ({})", Name(), MessageOf(status));
}

}  // namespace leafsign
