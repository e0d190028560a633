#include "server/rpc/gate.h"

#include <absl/cleanup/cleanup.h>

#include "api/limits.h"
#include "api/reasons.h"
#include "api/rpc.h"

namespace leafsign {
namespace {

// A call takes one place, and one more for each MiB that it holds in memory.
int64_t PlacesFor(const google::protobuf::Message* request) {
  const size_t size = request != nullptr ? request->ByteSizeLong() : kLargestMessage;
  return static_cast<int64_t>(1 + (size >> 20));
}

}  // namespace

Status CheckKnownFields(const google::protobuf::Message& request) {
  const auto& unknown = request.GetReflection()->GetUnknownFields(request);
  if (!unknown.empty()) {
    return Error(Code::kInvalidArgument,
                 "{} has no field {} in this release; upgrade leafsignd, or leave it out",
                 request.GetDescriptor()->name(), unknown.field(0).number());
  }
  return absl::OkStatus();
}

Status AuthorizedCall::Allow(const Need& need) const {
  RETURN_IF_ERROR(rules_->Check(names_, need));
  return LookFor(need);
}

Status AuthorizedCall::CatchUp() const {
  if (!caught_up_) {
    caught_up_ = store_->witness().CheckInTouch();
    caught_up_->Update(caught_up_->ok() ? store_->Follow() : absl::OkStatus());
  }
  return *caught_up_;
}

// Another replica may have made the key just now.
Status AuthorizedCall::LookFor(const Need& need) const {
  const bool unknown = store_->witness().shared() && need.scope == Need::Scope::kOneKey &&
                       absl::IsNotFound(store_->keys().Find(std::string(need.key), 0).status());
  return unknown ? CatchUp() : absl::OkStatus();
}

bool AuthorizedCall::AwaitClient(const std::function<bool()>& transfer) const {
  admission_->SetWaiting(handle_, true);
  const bool done = transfer();
  admission_->SetWaiting(handle_, false);
  return done;
}

Status Gate::Admit(grpc::ServerContext& context, std::string_view method, const Need& need,
                   const google::protobuf::Message* request, const Work& work) const {
  AuthorizedCall call;
  call.rules_ = rules.rules();
  ASSIGN_OR_RETURN(call.names_, authenticator.Identify(context));
  acceptor.NoteCredentials(context.peer());
  RETURN_IF_ERROR(call.rules_->Check(call.names_, need));
  RETURN_IF_ERROR(request != nullptr ? CheckKnownFields(*request) : absl::OkStatus());

  call.caller = call.names_.front();
  call.abandoned = [&] {
    return context.IsCancelled() || std::chrono::system_clock::now() > context.deadline();
  };
  call.may_see = [&](const std::string& key) {
    return call.rules_->Allows(call.names_, Need::OnKey(AccessRole::kVerify, key));
  };
  call.quotas = [&](const std::string& key) { return call.rules_->QuotasOf(call.names_, key); };

  call.admission_ = &admission;
  const std::string group =
      fmt::format("{} {} {}", call.caller, method, need.key.substr(0, kLongestKeyName));
  ASSIGN_OR_RETURN(call.handle_,
                   admission.Enter({&context, call.caller, group, PlacesFor(request)}));
  const absl::Cleanup leave = [&] { admission.Leave(call.handle_); };
  call.store_ = keeper.store();
  RETURN_IF_ERROR(call.LookFor(need));
  return work(*call.store_, call);
}

grpc::Status Gate::Pass(grpc::ServerContext* context, std::string_view method, const Need& need,
                        const google::protobuf::Message* request, const Work& work) const {
  const absl::Time start = absl::Now();
  Status status = Admit(*context, method, need, request, work);
  if (absl::IsUnavailable(status)) {
    status = WithReason(status, kStoreUnavailable);  // Unlike gRPC's own, for a lost connection.
  } else if (absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status)) {
    LogDenial(method, status);
  }
  metrics.ObserveCall(method, status.code(), absl::Now() - start);
  return ToGrpc(status, *context);
}

}  // namespace leafsign
