// A share must arrive once only, even if the key's file and the journal both forget it. So the
// store file remembers arrivals, and an import has three steps, each safe to repeat:
//   1. The key's file notes as ARRIVING the shares that the store file does not know.
//   2. The store file notes them. Of two hard-linked copies of a witness, only one can do that.
//   3. The key's file takes in the shares that are ARRIVING.
#include <sodium.h>

#include "api/limits.h"
#include "server/state/bundle.h"
#include "server/state/cluster_rules.h"
#include "server/state/life_cycle.h"
#include "server/state/transfer.h"

namespace leafsign {
namespace {

uint64_t ArrivalsKeyOf(const KeyRecord& key) {
  return FromBigEndian(AsBytes(key.pair().id()).first(8));
}

std::vector<int> SharesIn(const KeyRecord& incoming) {
  std::vector<int> shares = OpenShares(incoming);
  std::ranges::copy(ReserveShares(incoming), std::back_inserter(shares));
  std::ranges::sort(shares);
  return shares;
}

// Renames the bundle's only key, or else the first whose name is taken.
Status Rename(Store& store, stored::BundleContents& contents, const std::string& name) {
  RETURN_IF_ERROR(CheckKeyName(name));
  const auto& keys = contents.keys();
  auto chosen = std::ranges::find_if(keys, [&](const KeyRecord& key) {
    return store.keys().FindById(key.pair().id()) == nullptr &&
           !store.keys().CheckRoomFor(key.pair()).ok();
  });
  const auto in_first = [&](const KeyRecord& key) {
    return key.pair().name() == keys[0].pair().name();
  };
  if (chosen == keys.end() && (keys.empty() || !std::ranges::all_of(keys, in_first))) {
    return Error(Code::kInvalidArgument,
                 "the bundle holds several keys, and none of them needs another name");
  }
  const std::string old_name = (chosen == keys.end() ? keys.begin() : chosen)->pair().name();
  for (KeyRecord& key : *contents.mutable_keys()) {
    if (key.pair().name() == old_name) {
      ASSIGN_OR_RETURN(const Secret seeds, store.keyring().UnwrapSeeds(key.pair()));
      key.mutable_pair()->set_name(name);
      store.keyring().WrapSeeds(seeds, *key.mutable_pair());
    }
  }
  return absl::OkStatus();
}

Status CheckKnownKey(Store& store, const HeldKey& key, const KeyRecord& incoming) {
  if (!store.keys().IsNamed(key)) {
    return Error(Code::kFailedPrecondition, "{} was deleted here, and cannot come back",
                 key.Title());
  }
  RETURN_IF_ERROR(key.CheckUnlocked());
  // Anyone can address a bundle to this store. Only one who has the key can offer shares of it.
  ASSIGN_OR_RETURN(const Secret ours, key.Seeds());
  ASSIGN_OR_RETURN(const Secret theirs, store.keyring().UnwrapSeeds(incoming.pair()));
  if (sodium_memcmp(ours.data(), theirs.data(), ours.size()) != 0) {
    return Error(Code::kInvalidArgument, "the bundle does not come from a holder of {}",
                 key.Title());
  }
  return absl::OkStatus();
}

// Takes out the keys that cannot come in, so that they do not strand the others.
Status Sift(Store& store, stored::BundleContents& contents, v1::ImportKeysResponse& response) {
  stored::BundleContents admitted;
  Status first_refusal;
  size_t new_versions = 0;
  for (KeyRecord& incoming : *contents.mutable_keys()) {
    const HeldKey* key = store.keys().FindById(incoming.pair().id());
    const Status status = key != nullptr ? CheckKnownKey(store, *key, incoming)
                                         : store.keys().CheckRoomFor(incoming.pair());
    if (status.ok()) {
      new_versions += key == nullptr ? 1 : 0;
      *admitted.add_keys() = std::move(incoming);
    } else {
      first_refusal.Update(status);
      response.add_refusals(MessageOf(status));
    }
  }
  contents = std::move(admitted);
  return contents.keys().empty() ? first_refusal : store.keys().CheckLimit(new_versions);
}

// Step 1. `arrived` has a bit for each share that the store file knows.
StatusOr<HeldKey*> Announce(Store& store, const KeyRecord& incoming, uint32_t arrived) {
  const auto announce = [&](KeyRecord& record) {
    for (const int share : SharesIn(incoming)) {
      if (record.shares(share).state() == Share::ABSENT && (arrived >> share & 1) == 0) {
        record.mutable_shares(share)->set_state(Share::ARRIVING);
      }
    }
    return "";
  };
  if (HeldKey* key = store.keys().FindById(incoming.pair().id())) {
    RETURN_IF_ERROR(key->Change({}, HeldKey::IfLocked::kRefuse, announce));
    return key;
  }
  KeyRecord record = BlankRecord(incoming, store.options().slot);
  record.mutable_pair()->set_tree_tag(NewTreeTag());
  const StatusOr<HeldKey*> sibling = store.keys().Find(incoming.pair().name(), 0);
  record.set_disabled(sibling.ok() ? (*sibling)->Snapshot().disabled() : incoming.disabled());
  announce(record);
  return store.Admit(record, {});
}

StatusOr<v1::ImportKeysResponse> Import(Store& store, const Call& call, const std::string& bundle,
                                        const std::string& new_name) {
  ASSIGN_OR_RETURN(stored::BundleContents contents, OpenBundle(store, bundle));
  if (!new_name.empty()) {
    RETURN_IF_ERROR(Rename(store, contents, new_name));
  }
  v1::ImportKeysResponse response;
  RETURN_IF_ERROR(Sift(store, contents, response));

  auto arrivals = store.store_file().record().arrivals();
  std::vector<HeldKey*> keys;
  for (const KeyRecord& incoming : contents.keys()) {
    uint32_t& arrived = arrivals[ArrivalsKeyOf(incoming)];
    ASSIGN_OR_RETURN(keys.emplace_back(), Announce(store, incoming, arrived));
    for (const int share : SharesIn(incoming)) {
      arrived |= 1U << share;
    }
  }
  RETURN_IF_ERROR(store.store_file().Change(
      [&](stored::StoreRecord& record) { *record.mutable_arrivals() = arrivals; }));

  std::set<std::string> names;
  auto key = keys.begin();
  for (const KeyRecord& incoming : contents.keys()) {
    RETURN_IF_ERROR((*key)->Change(
        Act(call.caller, "import"), HeldKey::IfLocked::kRefuse, [&](KeyRecord& record) {
          for (const int share : SharesIn(incoming)) {
            Arrive(record, share, incoming.shares(share), store.options().slots);
          }
          return "shares " + ListShares(SharesIn(incoming));
        }));
    store.builder().Prepare(**key);
    names.insert((*key++)->pair().name());
  }
  response.mutable_names()->Assign(names.begin(), names.end());
  return response;
}

}  // namespace

StatusOr<v1::ImportKeysResponse> ImportKeys(Store& store, const Call& call,
                                            const std::string& bundle,
                                            const std::string& new_name) {
  StatusOr<v1::ImportKeysResponse> response;
  RETURN_IF_ERROR(store.Administer(
      [&] { return (response = Import(store, call, bundle, new_name)).status(); }));
  return response;
}

}  // namespace leafsign
