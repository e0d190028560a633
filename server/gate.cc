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
  RETURN_IF_ERROR(visit.Allow(need));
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
  ASSIGN_OR_RETURN(visit.handle_, admission.Enter({&context, group, PlacesFor(request)}));
  const absl::Cleanup leave = [&] { admission.Leave(visit.handle_); };
  return work(*keeper.store(), visit);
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
