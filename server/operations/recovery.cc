#include "server/operations/recovery.h"

#include "api/share_list.h"
#include "server/operations/key_status.h"

namespace leafsign {
namespace {

template <class Request>
StatusOr<HeldKey*> FindForShare(Store& store, const Request& request) {
  ASSIGN_OR_RETURN(HeldKey * key, store.keys().Find(request.name(), request.key_version()));
  if (!key->algorithm().stateful()) {
    return Error(Code::kInvalidArgument, "{} is stateless, and has no shares", key->Title());
  }
  if (!request.has_share()) {
    return Error(Code::kInvalidArgument, "the number of a reserve share is needed");
  }
  if (request.share() >= kShares) {
    return Error(Code::kInvalidArgument, "there is no share {}; they are numbered 0 to {}",
                 request.share(), kShares - 1);
  }
  return key;
}

Status RenewIfLost(Store& store, const Call& call) {
  if (store.store_file().CheckAuthentic().ok()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(store.store_file().Renew());
  ASSIGN_OR_RETURN(const Identity identity, store.store_file().identity());
  return store.ledger().Record({Act(call.caller, "renew-identity", identity.Text())});
}

}  // namespace

Status RecoverKey(Store& store, const Call& call, const v1::RecoverKeyRequest& request) {
  return store.Administer([&]() -> Status {
    ASSIGN_OR_RETURN(HeldKey * key, FindForShare(store, request));
    const rules::Recover recover = {static_cast<int>(request.share())};
    const rules::Key state = key->snapshot().state;
    // A recovery that is refused must not cost the store its identity.
    if (const rules::Outcome rehearsal = rules::Next(state, recover);
        const auto* refusal = std::get_if<rules::Refusal>(&rehearsal)) {
      return Explained(*key, Refused(*refusal));
    }
    RETURN_IF_ERROR(RenewIfLost(store, call));
    const std::string detail =
        fmt::format("opened share {}, closed {}", recover.share,
                    ListShares(rules::OpenShares(rules::SettledRecord(state))));
    return store.Change(*key, recover, Act(call.caller, "recover", detail));
  });
}

Status OpenShare(Store& store, const Call& call, const v1::OpenShareRequest& request) {
  return store.Administer([&]() -> Status {
    ASSIGN_OR_RETURN(HeldKey * key, FindForShare(store, request));
    const std::string detail = fmt::format("opened share {}", request.share());
    return store.Change(*key, rules::OpenShare{static_cast<int>(request.share())},
                        Act(call.caller, "open-share", detail));
  });
}

Status RenewIdentity(Store& store, const Call& call) {
  return store.Administer([&]() -> Status {
    if (store.store_file().CheckAuthentic().ok()) {
      return Error(Code::kFailedPrecondition,
                   "the store still has its identity; `leafsign status` shows it");
    }
    return RenewIfLost(store, call);
  });
}

}  // namespace leafsign
