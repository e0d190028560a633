#include "client/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "api/endpoint.h"
#include "api/reasons.h"
#include "api/rpc.h"
#include "api/tls.h"

namespace leafsign {
namespace {

constexpr absl::Duration kStartUpTime = absl::Seconds(1);  // Of a daemon that was started just now.
constexpr absl::Duration kConnectTimeout = absl::Seconds(10);
constexpr absl::Duration kConnectPoll = absl::Milliseconds(200);
constexpr absl::Duration kLengthyTimeout = absl::Hours(24);
constexpr absl::Duration kFirstPause = absl::Milliseconds(25);
constexpr absl::Duration kLongestPause = absl::Milliseconds(500);

StatusOr<std::string> ReadToken(const std::string& path) {
  constexpr size_t kLongestToken = 1024;
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const std::string text, file.ReadUpTo(kLongestToken));
  std::string token(WithoutByteOrderMark(text));
  absl::StripAsciiWhitespace(&token);
  if (text.size() > kLongestToken || token.empty() ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    return Error(Code::kInvalidArgument,
                 "{} does not hold a token; `leafsignd new-token` makes one", Quoted(path));
  }
  return token;
}

// The key cannot sign here, but another server may hold other shares of it.
bool IsOfThisServer(const Status& failure) {
  return ReasonOf(failure) == kKeyExhausted || ReasonOf(failure) == kKeyLocked;
}

}  // namespace

StatusOr<std::unique_ptr<Connection>> Connection::Open(const ClientOptions& options) {
  std::unique_ptr<Connection> connection(new Connection(options));
  if (!options.token_file.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadToken(options.token_file));
    connection->authorization_ = "Bearer " + token;
  }
  for (const absl::string_view address : absl::StrSplit(options.server, ',')) {
    RETURN_IF_ERROR(connection->AddServer(std::string(absl::StripAsciiWhitespace(address))));
  }
  RETURN_IF_ERROR(connection->AwaitAny());
  return connection;
}

Status Connection::AddServer(std::string_view address) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Parse(address));
  std::shared_ptr<grpc::ChannelCredentials> credentials = grpc::InsecureChannelCredentials();
  if (endpoint.tcp()) {
    ASSIGN_OR_RETURN(credentials,
                     ClientTls({options_.server_ca, options_.client_cert, options_.client_key}));
  }
  grpc::ChannelArguments arguments = OwnChannelArguments();
  arguments.SetMaxReceiveMessageSize(-1);  // A key with many versions is long.
  servers_.push_back(
      {endpoint.Text(), grpc::CreateCustomChannel(endpoint.ToConnectTo(), credentials, arguments)});
  return absl::OkStatus();
}

Status Connection::AwaitAny() {
  const absl::Time start = absl::Now();
  for (absl::Duration patience = kStartUpTime; absl::Now() - start < patience;) {
    patience = kStartUpTime;
    for (size_t i = 0; i < servers_.size(); ++i) {
      grpc::Channel& channel = *servers_[i].channel;
      if (channel.WaitForConnected(DeadlineIn(kConnectPoll))) {
        preferred_ = i;
        return absl::OkStatus();
      }
      if (channel.GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_CONNECTING) {
        patience = kConnectTimeout;
      }
    }
  }
  if (servers_.front().address.starts_with("unix:")) {
    return Error(Code::kUnavailable,
                 "cannot connect to {}; start `leafsignd serve`, or check --server",
                 Quoted(options_.server));
  }
  // Only a call is told why.
  grpc::ClientContext context;
  context.set_deadline(DeadlineIn(kConnectPoll));
  v1::GetStatusResponse ignored;
  const grpc::Status cause =
      std::get<v1::StoreService::Stub>(servers_.front().stubs).GetStatus(&context, {}, &ignored);
  return Error(Code::kUnavailable,
               "cannot connect to {} ({}); check --server, --server-ca and --client-cert",
               Quoted(options_.server), cause.error_message());
}

bool Connection::MayPass(const Status& failure) const {
  return absl::IsUnavailable(failure) || (servers_.size() > 1 && IsOfThisServer(failure));
}

Status Connection::Try(Server& server, absl::Duration timeout, const Attempt& attempt) const {
  grpc::ClientContext context;
  context.set_deadline(DeadlineIn(timeout));
  if (!authorization_.empty()) {
    context.AddMetadata("authorization", authorization_);
  }
  Status status = FromGrpc(attempt(server.stubs, context), context);
  if (absl::IsUnavailable(status) && ReasonOf(status) != kStoreUnavailable) {
    return Error(Code::kUnavailable,
                 "lost the connection to {} ({}); check that leafsignd is running",
                 Quoted(server.address), MessageOf(status));
  }
  return status;
}

// A round tries each server in turn. Another round follows while some failure may be a passing one.
Status Connection::Call(unsigned manner, const Attempt& attempt) {
  const absl::Duration timeout = options_.timeout.value_or(
      (manner & kLengthy) != 0 ? kLengthyTimeout : ClientOptions::kUsualTimeout);
  const size_t choices = (manner & kAnywhere) != 0 ? servers_.size() : 1;
  absl::Time give_up = absl::InfiniteFuture();
  for (absl::Duration pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    Status lasting;
    Status passing;
    const size_t first = preferred_ % choices;
    for (size_t i = 0; i < choices; ++i) {
      const size_t chosen = (first + i) % choices;
      Status status = Try(servers_[chosen], timeout, attempt);
      if (ReasonOf(status) == kQueueFull ||
          (absl::IsUnavailable(status) && (manner & kRepeatable) != 0)) {
        passing.Update(status);
      } else if (IsOfThisServer(status)) {
        lasting = status;
      } else {
        if (i > 0) {
          preferred_ = chosen;
        }
        return status;
      }
    }
    give_up = std::min(give_up, absl::Now() + options_.retry_for);
    if (passing.ok()) {
      return lasting;
    }
    if (absl::Now() + pause > give_up) {
      const std::string other = lasting.ok() ? "" : "; at another server, " + MessageOf(lasting);
      return WithReason({passing.code(), MessageOf(passing) + other}, ReasonOf(passing));
    }
    absl::SleepFor(pause);
  }
}

}  // namespace leafsign
