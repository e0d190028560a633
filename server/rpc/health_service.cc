#include "server/rpc/health_service.h"

#include "server/rpc/health.pb.h"

namespace leafsign {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

HealthCheckResponse ResponseOf(int status) {
  HealthCheckResponse response;
  response.set_status(static_cast<HealthCheckResponse::ServingStatus>(status));
  return response;
}

}  // namespace

HealthService::HealthService(Methods& methods) {
  methods.AddQuick<HealthCheckRequest>(
      Method::Access::kAnyone, [this](AuthorizedCall& call, const HealthCheckRequest& request) {
        Lock lock(mutex_);
        const int status = StatusOf(request.service());
        lock.unlock();
        status == HealthCheckResponse::SERVICE_UNKNOWN
            ? call.Answer(Error(Code::kNotFound, "there is no such service"))
            : call.Answer(StatusOr<HealthCheckResponse>(ResponseOf(status)));
      });
  methods.AddQuick<HealthCheckRequest>(
      Method::Access::kAnyCaller, [this](AuthorizedCall& call, const HealthCheckRequest& request) {
        const Lock lock(mutex_);
        if (!Tell(watchers_.emplace_back(Watcher{&call, request.service()}))) {
          watchers_.pop_back();
        }
      });
}

int HealthService::StatusOf(std::string_view service) const {
  const bool signer = service.empty() || service == "leafsign.v1.SignerService";
  if (!signer && service != "leafsign.v1.KeyService" && service != "leafsign.v1.StoreService") {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return !stopped_ && (signer ? health_.signs : health_.administers)
             ? HealthCheckResponse::SERVING
             : HealthCheckResponse::NOT_SERVING;
}

bool HealthService::Tell(Watcher& watcher) {
  const int status = StatusOf(watcher.service);
  if (watcher.writing) {
    return true;
  }
  if (std::exchange(watcher.told, status) != status) {
    watcher.writing = true;
    watcher.call->BeginWrite(ResponseOf(status), [this, &watcher](bool) {
      const Lock lock(mutex_);
      watcher.writing = false;
      if (!Tell(watcher)) {
        watchers_.remove_if([&](const Watcher& other) { return &other == &watcher; });
      }
    });
  } else if (stopped_ || watcher.call->abandoned()) {
    watcher.call->Answer(Error(Code::kUnavailable, "the watch has ended"));
    return false;
  }
  return true;
}

void HealthService::TellWatchers() {
  const Lock lock(mutex_);
  for (auto watcher = watchers_.begin(); watcher != watchers_.end();) {
    watcher = Tell(*watcher) ? std::next(watcher) : watchers_.erase(watcher);
  }
}

void HealthService::Set(Keeper::Health health) {
  Lock lock(mutex_);
  health_ = health;
  lock.unlock();
  TellWatchers();
}

void HealthService::Stop() {
  Lock lock(mutex_);
  stopped_ = true;
  lock.unlock();
  TellWatchers();
}

}  // namespace leafsign
