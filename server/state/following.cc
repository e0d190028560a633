#include "server/state/following.h"

#include "crypto/check.h"
#include "server/state/cluster_rules.h"

namespace leafsign {
namespace {

Status Adopt(Store& store, const Testimony& testimony) {
  KeyRecord shared;
  LEAFSIGN_CHECK(shared.ParseFromString(*testimony.record));
  ASSIGN_OR_RETURN(PublicKey public_key, CheckRecord(shared));
  auto key = std::make_unique<HeldKey>(
      store, std::move(public_key),
      HeldKey::Found{BlankRecord(shared, store.options().slot), {testimony.slot.name}});
  RETURN_IF_ERROR(key->CatchUp(&testimony));
  store.builder().Prepare(store.keys().Add(std::move(key)));
  return absl::OkStatus();
}

Status Learn(Store& store, std::map<std::string, Testimony> testimonies) {
  std::vector<int64_t> dead_trees;
  for (HeldKey* key : store.keys().All()) {
    const auto testimony = testimonies.extract(WitnessNameOf(key->pair().id()));
    RETURN_IF_ERROR(key->CatchUp(testimony ? &testimony.mapped() : nullptr));
    if (key->deleted() && store.keys().IsNamed(*key)) {
      dead_trees.push_back(key->pair().tree_tag());
    }
  }
  for (const auto& [name, testimony] : testimonies) {
    RETURN_IF_ERROR(testimony.record ? Adopt(store, testimony) : absl::OkStatus());
  }
  store.keys().AssignNames();
  for (const int64_t tag : dead_trees) {
    RETURN_IF_ERROR(store.trees().Drop(tag));
  }
  // The log still has the wrapped seeds.
  return dead_trees.empty() ? absl::OkStatus() : store.journal().Checkpoint();
}

}  // namespace

Status FollowCluster(Store& store, SharedWitness& witness) {
  return witness.Survey([&](std::map<std::string, Testimony> testimonies) {
    return Learn(store, std::move(testimonies));
  });
}

}  // namespace leafsign
