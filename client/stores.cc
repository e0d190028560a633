#include "client/stores.h"

#include <fmt/ranges.h>

#include <future>

#include "api/reasons.h"

namespace leafsign {
namespace {

Status LeftOut(const std::string& key, std::string_view done,
               const std::vector<std::string>& reached, const std::vector<std::string>& missed,
               std::string_view advice) {
  if (missed.empty()) {
    return absl::OkStatus();
  }
  return WithReason(Error(Code::kAborted, "key {} is {} at {}, but not at {}; {}", Quoted(key),
                          done, fmt::join(reached, " and "), fmt::join(missed, " or "), advice),
                    kStoresLeftOut);
}

}  // namespace

Stores::Stores(const Connection& connection) : connection_(connection) {
  const Connection::Servers servers = connection.servers();
  if (servers.size() == 1) {
    stores_.push_back({"", {servers.front()}});
    return;
  }
  std::vector<std::future<StatusOr<v1::GetStatusResponse>>> answers;
  for (Server* server : servers) {
    answers.push_back(std::async(std::launch::async, [server] {
      return server->Unary(&StoreStub::GetStatus, v1::GetStatusRequest(), Patience::kBrief);
    }));
  }
  std::vector<const Server*> silent;
  for (size_t i = 0; i < servers.size(); ++i) {
    const StatusOr<v1::GetStatusResponse> status = answers[i].get();
    Add(*servers[i], status);
    if (IsUnanswered(status.status())) {
      silent.push_back(servers[i]);
    }
  }
  for (const Server* server : silent) {
    if (TakeForReplica(*server)) {
      std::erase_if(stores_, [&](const Store& store) { return store.servers.front() == server; });
    }
  }
}

void Stores::Add(Server& server, const StatusOr<v1::GetStatusResponse>& status) {
  const v1::GetStatusResponse answer = status.value_or(v1::GetStatusResponse());
  const std::string& id = answer.has_cluster() ? answer.cluster().id() : answer.identity();
  const auto store = std::ranges::find(stores_, id, &Store::id);
  if (id.empty() || store == stores_.end()) {
    stores_.push_back({id, {&server}, std::max(answer.cluster().slots(), 1U) - 1});
    return;
  }
  store->servers.insert(answer.failure().empty() ? store->servers.begin() : store->servers.end(),
                        &server);
  store->unseen_replicas -= store->unseen_replicas > 0 ? 1 : 0;
}

// A server that does not answer cannot say what it is. If a cluster has a replica that is not
// accounted for, that is the likely answer, and a replica obeys the act before it signs again.
bool Stores::TakeForReplica(const Server& silent) {
  const auto cluster = std::ranges::find_if(stores_, &Store::unseen_replicas);
  if (cluster == stores_.end()) {
    return false;
  }
  cluster->unseen_replicas -= 1;
  connection_.options().warn(
      fmt::format("{} does not answer, and is taken for a replica of {}; if it is a separate "
                  "store, this command has not reached it",
                  silent.Name(), cluster->servers.front()->Name()));
  return true;
}

Status Stores::ActAtFirst(Repeat repeat, const Act& act) const {
  return connection_.AtOneOf(stores_.front().servers, repeat, act);
}

Status Stores::ActAtEach(const std::string& key, std::string_view done, const Act& act) const {
  std::vector<std::string> reached;
  std::vector<std::string> missed;
  Status failure;
  Status absence;
  for (const Store& store : stores_) {
    const Status status = connection_.AtOneOf(store.servers, Repeat::kSafely, act);
    const std::string name = store.servers.front()->Name();
    if (status.ok()) {
      reached.push_back(name);
    } else if (absl::IsNotFound(status)) {
      absence = status;
    } else {
      missed.push_back(fmt::format("{} ({})", name, MessageOf(status)));
      failure.Update(status);
    }
  }
  if (reached.empty()) {
    return failure.ok() ? absence : failure;
  }
  return LeftOut(key, done, reached, missed, "run the command again once that is mended");
}

Status Stores::ActAtFirstAlone(const std::string& key, std::string_view done,
                               std::string_view advice, const Act& act) const {
  RETURN_IF_ERROR(ActAtFirst(Repeat::kNever, act));
  std::vector<std::string> missed;
  for (const Store& store : std::span(stores_).subspan(1)) {
    Server& server = *store.servers.front();
    const auto found =
        server.Unary(&KeyStub::GetKey, Named<v1::GetKeyRequest>(key), Patience::kBrief);
    if (!absl::IsNotFound(found.status())) {
      missed.push_back(fmt::format("{} ({})", server.Name(),
                                   found.ok() ? "a separate store" : MessageOf(found.status())));
    }
  }
  return LeftOut(key, done, {stores_.front().servers.front()->Name()}, missed, advice);
}

}  // namespace leafsign
