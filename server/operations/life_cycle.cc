#include "server/operations/life_cycle.h"

#include <absl/cleanup/cleanup.h>

#include "api/limits.h"
#include "api/reasons.h"
#include "api/share_list.h"
#include "crypto/catalogue.h"
#include "server/operations/key_status.h"

namespace leafsign {
namespace {

constexpr size_t kLineageSize = 16;
constexpr uint32_t kDefaultReserve = 8;

// A version that is to be generated.
struct Order {
  const Algorithm& algorithm;
  std::string name;
  std::optional<uint32_t> reserve;
  uint32_t rapid_effort;
  std::string_view action;
  // Gives the pair its lineage and number. It is asked before and after the long work.
  std::function<Status(stored::KeyPair&)> place;
};

Status CheckOrder(Store& store, const Order& order) {
  if (order.reserve && !order.algorithm.stateful()) {
    return Error(Code::kInvalidArgument, "{} is stateless, and has no reserve",
                 order.algorithm.name);
  }
  if (order.reserve.value_or(0) >= kShares) {
    return Error(Code::kInvalidArgument, "the reserve is 0 to {} shares, not {}", kShares - 1,
                 *order.reserve);
  }
  if (order.rapid_effort > 0 && !CanBeRapid(order.algorithm)) {
    return Error(Code::kInvalidArgument, "{} has no rapid mode; only XMSS and K-XMSS have",
                 order.algorithm.name);
  }
  if (order.rapid_effort > kLargestRapidEffort) {
    return Error(Code::kInvalidArgument, "the rapid effort is at most {}, not {}",
                 kLargestRapidEffort, order.rapid_effort);
  }
  RETURN_IF_ERROR(store.Health());
  RETURN_IF_ERROR(store.keys().CheckLimit(1));
  if (!order.algorithm.stateful()) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(store.store_file().CheckAuthentic());
  return CheckCurrent(store);
}

StatusOr<PublicKey> Generate(Store& store, const Call& call, const Order& order,
                             const Secret& seeds, int64_t tree_tag) {
  const StoreOptions& options = store.options();
  // New keys take turns part by part, so that a short tree does not wait for a tall one.
  std::optional<StatusOr<Scheduler::Permit>> permit;
  const auto next_turn = [&](double done) {
    store.keys().SetProgress(order.name, done);
    permit.reset();
    return permit.emplace(store.scheduler().Await("generating keys", call.abandoned)).ok();
  };
  if (!order.algorithm.stateful()) {
    if (!next_turn(0)) {
      return permit->status();
    }
    const auto signer = MakeStatelessSigner(order.algorithm, options.code_path, seeds.view());
    return PublicKey::FromRaw(order.algorithm, signer->RawPublicKey(options.threads));
  }
  const auto signer = MakeStatefulSigner(order.algorithm, options.code_path, seeds.view());
  StoredTrees trees(store.trees(), options.threads, order.algorithm, *signer, tree_tag,
                    call.abandoned);
  trees.TrustTopTree();
  return trees.Generate(next_turn);
}

Status AddVersion(Store& store, const Call& call, const Order& order) {
  stored::KeyPair pair;
  RETURN_IF_ERROR(order.place(pair));
  RETURN_IF_ERROR(CheckOrder(store, order));
  RETURN_IF_ERROR(store.keys().BeginGeneration(order.name, order.algorithm));
  const absl::Cleanup end = [&] { store.keys().EndGeneration(order.name); };
  pair.set_tree_tag(NewTreeTag());
  absl::Cleanup drop_trees = [&] { store.trees().Drop(pair.tree_tag()).IgnoreError(); };

  const Secret seeds = Secret::Random(order.algorithm.seeds_size());
  ASSIGN_OR_RETURN(const PublicKey public_key,
                   Generate(store, call, order, seeds, pair.tree_tag()));
  if (call.abandoned()) {
    return Error(Code::kCancelled, "key generation was cancelled");
  }

  pair.set_id(KeyIdOf(public_key));
  pair.set_name(order.name);
  pair.set_rapid_effort(order.rapid_effort);
  pair.set_algorithm(order.algorithm.name);
  pair.set_public_key(AsString(public_key.raw()));
  pair.set_create_time_micros(absl::ToUnixMicros(store.options().clock()));
  std::string detail = order.algorithm.name;
  rules::Record record;
  if (order.algorithm.stateful()) {
    record.share_size = order.algorithm.capacity() / kShares;
    record.shares =
        rules::DealShares(kShares, order.reserve.value_or(kDefaultReserve), store.options().slots);
    pair.set_share_size(record.share_size);
    detail += ", reserve shares " + ListShares(rules::ReserveShares(record));
    detail += order.rapid_effort > 0 ? fmt::format(", rapid effort {}", order.rapid_effort) : "";
  }
  RETURN_IF_ERROR(store.Administer([&]() -> Status {
    RETURN_IF_ERROR(order.place(pair));
    store.keyring().WrapSeeds(seeds, pair);
    return store.Admit(pair, record, Act(call.caller, order.action, detail)).status();
  }));
  std::move(drop_trees).Cancel();
  return absl::OkStatus();
}

// An act that every replica must obey by the time that its caller hears of it.
Status OnceObeyed(Store& store, Status act) {
  if (act.ok()) {
    store.witness().AwaitReplicas();
  }
  return act;
}

template <class Request>
std::optional<uint32_t> ReserveOf(const Request& request) {
  return request.has_reserve() ? std::optional(request.reserve()) : std::nullopt;
}

}  // namespace

int64_t NewTreeTag() { return static_cast<int64_t>(FromBigEndian(AsBytes(RandomString(8)))); }

Status CreateKey(Store& store, const Call& call, const v1::CreateKeyRequest& request) {
  RETURN_IF_ERROR(CheckKeyName(request.name()));
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(request.algorithm()));
  const auto place = [&](stored::KeyPair& pair) {
    pair.set_lineage(RandomString(kLineageSize));
    pair.set_version(1);
    return store.keys().Find(request.name(), 0).ok() ? NameTaken(request.name()) : absl::OkStatus();
  };
  return AddVersion(
      store, call,
      {*algorithm, request.name(), ReserveOf(request), request.rapid_effort(), "create", place});
}

Status RotateKey(Store& store, const Call& call, const v1::RotateKeyRequest& request) {
  ASSIGN_OR_RETURN(const HeldKey* predecessor, store.keys().Find(request.name(), 0));
  const auto place = [&](stored::KeyPair& pair) {
    if (predecessor->disabled()) {
      return WithReason(Error(Code::kFailedPrecondition, "key {} is disabled; enable it first",
                              Quoted(request.name())),
                        kKeyDisabled);
    }
    pair.set_lineage(predecessor->pair().lineage());
    pair.set_version(predecessor->pair().version() + 1);
    return absl::OkStatus();
  };
  return OnceObeyed(store, AddVersion(store, call,
                                      {predecessor->algorithm(), request.name(), ReserveOf(request),
                                       predecessor->pair().rapid_effort(), "rotate", place}));
}

Status SetDisabled(Store& store, const Call& call, const std::string& name, bool disabled) {
  const auto act = [&]() -> Status {
    ASSIGN_OR_RETURN(const KeyTable::Versions versions, store.keys().Find(name));
    for (HeldKey* key : versions) {
      RETURN_IF_ERROR(store.Change(*key, rules::Switch{disabled},
                                   Act(call.caller, disabled ? "disable" : "enable")));
    }
    return absl::OkStatus();
  };
  return OnceObeyed(store, store.Administer(act));
}

Status DeleteKey(Store& store, const Call& call, const std::string& name) {
  const auto act = [&]() -> Status {
    ASSIGN_OR_RETURN(const KeyTable::Versions versions, store.keys().Find(name));
    if (!std::ranges::all_of(versions, &HeldKey::disabled)) {  // Before the first of them is gone.
      return Explained(*versions.back(), Refused(rules::Refusal::kNotDisabled));
    }
    for (HeldKey* key : versions) {
      RETURN_IF_ERROR(store.Change(*key, rules::Delete(), Act(call.caller, "delete")));
      store.keys().RemoveName(*key);
    }
    return store.Purge(versions);
  };
  return OnceObeyed(store, store.Administer(act));
}

}  // namespace leafsign
