#include "server/rpc/etcd.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <deque>

#include "api/channel.h"
#include "api/rpc.h"
#include "server/rpc/etcd.grpc.pb.h"

namespace leafsign {
namespace {

namespace pb = etcdserverpb;

// A read that hangs at one member leaves time within the lease to ask another.
constexpr absl::Duration kGetTimeout = absl::Seconds(1);
constexpr absl::Duration kLongerTimeout = absl::Seconds(3);
// A member that has moved is looked up again only once the attempt at its old address has ended.
constexpr absl::Duration kConnectTimeout = absl::Seconds(1);
constexpr int64_t kRowsPerPage = 1000;

class Etcd final : public SharedTable {
 public:
  explicit Etcd(const std::string& prefix)
      : prefix_(prefix.ends_with('/') ? prefix : prefix + "/") {}

  Status AddMember(const std::string& given, const TlsFiles& tls) {
    const std::string url = absl::AsciiStrToLower(absl::StripAsciiWhitespace(given));
    absl::string_view address = absl::StripSuffix(url, "/");
    const bool secure = absl::ConsumePrefix(&address, "https://");
    const bool has_scheme = secure || absl::ConsumePrefix(&address, "http://");
    const StatusOr<Endpoint> endpoint = Endpoint::Parse({address.data(), address.size()});
    if (!has_scheme || !endpoint.ok() || !endpoint->tcp()) {
      return Error(Code::kInvalidArgument,
                   "--etcd takes https://HOST:PORT or http://HOST:PORT, not {}", Quoted(given));
    }
    if (!secure && (!tls.authorities.empty() || !tls.certificate.empty())) {
      return Error(Code::kInvalidArgument, "{} would not use the TLS files; write https://", url);
    }
    urls_.push_back(url);
    return members_
        .emplace_back(
            ChannelOptions{*endpoint, secure ? std::optional(tls) : std::nullopt, kConnectTimeout})
        .Renew();
  }

  StatusOr<std::string> Get(const std::string& name) override {
    pb::RangeRequest request;
    request.set_key(prefix_ + name);
    ASSIGN_OR_RETURN(const pb::RangeResponse response, Range(request, kGetTimeout));
    return response.kvs().empty() ? "" : response.kvs(0).value();
  }

  StatusOr<Rows> Scan(const std::string& prefix) override {
    pb::RangeRequest request;
    request.set_key(prefix_ + prefix);
    request.set_range_end(request.key() + "\xFF");
    request.set_limit(kRowsPerPage);
    Rows rows;
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(const pb::RangeResponse page, Range(request, kLongerTimeout));
      for (const auto& row : page.kvs()) {
        rows[row.key().substr(prefix_.size())] = row.value();
        request.set_key(row.key() + '\0');
      }
      more = page.more();
    }
    return rows;
  }

  Status Swap(const Rows& expected, const Rows& changes) override {
    pb::TxnRequest request;
    for (const auto& [name, value] : expected) {
      pb::Compare& compare = *request.add_compare();
      compare.set_key(prefix_ + name);
      compare.set_target(value.empty() ? pb::Compare::VERSION : pb::Compare::VALUE);
      value.empty() ? compare.set_version(0) : compare.set_value(value);
    }
    for (const auto& [name, value] : changes) {
      pb::RequestOp::Put& put = *request.add_success()->mutable_request_put();
      put.set_key(prefix_ + name);
      put.set_value(value);
    }
    // Only once: a second attempt that is aborted would not tell whether the first was.
    ASSIGN_OR_RETURN(const pb::TxnResponse response,
                     Call(&pb::KV::Stub::Txn, request, kLongerTimeout));
    return response.succeeded() ? absl::OkStatus() : absl::AbortedError("the row has changed");
  }

 private:
  // After a failure, the next call goes to the next member.
  template <class Request, class Response>
  StatusOr<Response> Call(grpc::Status (pb::KV::Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*),
                          const Request& request, absl::Duration timeout) {
    size_t chosen = preferred_;
    const auto link = members_[chosen].link();
    grpc::ClientContext context;
    context.set_deadline(DeadlineIn(timeout));
    context.AddMetadata("hasleader", "true");  // A member without a leader then refuses at once.
    Response response;
    const grpc::Status status = (link->stubs.*method)(&context, request, &response);
    if (status.ok()) {
      return response;
    }
    link->failed = true;
    preferred_.compare_exchange_strong(chosen, (chosen + 1) % members_.size());
    return Error(Code::kUnavailable, "etcd at {}: {}", urls_[chosen],
                 Printable(status.error_message()));
  }

  StatusOr<pb::RangeResponse> Range(const pb::RangeRequest& request, absl::Duration timeout) {
    StatusOr<pb::RangeResponse> response;
    for (size_t i = 0; i < members_.size() && !response.ok(); ++i) {
      response = Call(&pb::KV::Stub::Range, request, timeout);
    }
    return response;
  }

  std::string prefix_;
  std::vector<std::string> urls_;
  std::deque<RenewingChannel<pb::KV::Stub>> members_;
  std::atomic<size_t> preferred_ = 0;
};

}  // namespace

StatusOr<std::shared_ptr<SharedTable>> OpenEtcd(const EtcdOptions& options) {
  auto etcd = std::make_shared<Etcd>(options.prefix);
  for (const std::string& url : options.urls) {
    RETURN_IF_ERROR(etcd->AddMember(url, options.tls));
  }
  return etcd;
}

}  // namespace leafsign
