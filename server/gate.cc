#include "server/gate.h"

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

Status Visit::Allow(const Need& need) const {
  RETURN_IF_ERROR(rules_->Check(names_, need));
  return LookFor(need);
}

Status Visit::CatchUp() const {
  if (!caught_up_) {
    caught_up_ = store_->witness().CheckInTouch();
    caught_up_->Update(caught_up_->ok() ? store_->Follow() : absl::OkStatus());
  }
  return *caught_up_;
}

// Another replica may have made the key just now.
Status Visit::LookFor(const Need& need) const {
  const bool unknown = store_->cluster() != nullptr && need.scope == Need::Scope::kOneKey &&
                       absl::IsNotFound(store_->keys().Find(std::string(need.key), 0).status());
  return unknown ? CatchUp() : absl::OkStatus();
}

bool Visit::AwaitClient(const std::function<bool()>& transfer) const {
  admission_->SetWaiting(handle_, true);
  const bool done = transfer();
  admission_->SetWaiting(handle_, false);
  return done;
}

Status Gate::Admit(grpc::ServerContext& context, std::string_view method, const Need& need,
                   const google::protobuf::Message* request, const Work& work) const {
  Visit visit;
  visit.rules_ = rules.rules();
  ASSIGN_OR_RETURN(visit.names_, authenticator.Identify(context));
  RETURN_IF_ERROR(visit.rules_->Check(visit.names_, need));
  RETURN_IF_ERROR(request != nullptr ? CheckKnownFields(*request) : absl::OkStatus());

  visit.caller = visit.names_.front();
  visit.abandoned = [&] {
    return context.IsCancelled() || std::chrono::system_clock::now() > context.deadline();
  };
  visit.may_see = [&](const std::string& key) {
    return visit.rules_->Allows(visit.names_, Need::OnKey(AccessRole::kVerify, key));
  };
  visit.quotas = [&](const std::string& key) { return visit.rules_->QuotasOf(visit.names_, key); };

  visit.admission_ = &admission;
  const std::string group =
      fmt::format("{} {} {}", visit.caller, method, need.key.substr(0, kLongestKeyName));
  ASSIGN_OR_RETURN(visit.handle_,
                   admission.Enter({&context, visit.caller, group, PlacesFor(request)}));
  const absl::Cleanup leave = [&] { admission.Leave(visit.handle_); };
  visit.store_ = keeper.store();
  RETURN_IF_ERROR(visit.LookFor(need));
  return work(*visit.store_, visit);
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
