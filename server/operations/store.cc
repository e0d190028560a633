#include "server/operations/store.h"

#include <spdlog/spdlog.h>

#include "server/operations/key_status.h"

namespace leafsign {

StatusOr<std::shared_ptr<Store>> Store::Open(const StoreOptions& options, const Unlock& unlock) {
  std::shared_ptr<Store> store(new Store(options));
  RETURN_IF_ERROR(store->Load(unlock));
  std::set<int64_t> tree_tags;
  for (HeldKey* key : store->keys().All()) {
    if (key->deleted()) {
      continue;
    }
    tree_tags.insert(key->pair().tree_tag());
    if (!store->keys().IsNamed(*key)) {
      spdlog::warn("an older {} is hidden while a newer key has its name", key->Title());
    } else if (key->Ask(rules::IsLocked)) {
      spdlog::warn("{}", MessageOf(CheckUnlocked(*key)));
    } else {
      store->PrepareTrees(*key);
    }
  }
  if (const std::string stop = WhyStopped(*store); !stop.empty()) {
    spdlog::warn("{}", stop);
  }
  RETURN_IF_ERROR(store->trees_.DropAllBut(tree_tags));
  return store;
}

Status Store::Change(HeldKey& key, const rules::Event& event, v1::LedgerEntry act) {
  RETURN_IF_ERROR(Explained(key, key.Apply(event, std::move(act))));
  PrepareTrees(key);
  return absl::OkStatus();
}

}  // namespace leafsign
