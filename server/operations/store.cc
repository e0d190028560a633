#include "server/operations/store.h"

#include <spdlog/spdlog.h>

#include "server/operations/key_status.h"
#include "server/operations/repair.h"

namespace leafsign {

StatusOr<std::shared_ptr<Store>> Store::Open(const StoreOptions& options, const Unlock& unlock) {
  std::shared_ptr<Store> opened;
  RETURN_IF_ERROR(OpenRepairing(options, unlock, [&] {
    const std::shared_ptr<Store> store(new Store(options));
    Status started = store->Start(unlock);
    if (absl::IsUnavailable(started) && !IsDamage(started) && options.shared_table &&
        store->has_keys_loaded()) {
      store->fuse().Blow(std::exchange(started, {})).IgnoreError();
    }
    opened = started.ok() ? store : nullptr;
    return started;
  }));
  return opened;
}

Status Store::Start(const Unlock& unlock) {
  RETURN_IF_ERROR(Load(unlock));
  std::set<int64_t> tree_tags;
  for (HeldKey* key : keys().All()) {
    if (key->deleted()) {
      continue;
    }
    tree_tags.insert(key->pair().tree_tag());
    if (!keys().IsNamed(*key)) {
      spdlog::warn("an older {} is hidden while a newer key has its name", key->Title());
    } else if (key->Ask(rules::IsLocked)) {
      spdlog::warn("{}", MessageOf(CheckUnlocked(*key)));
    } else {
      PrepareTrees(*key);
    }
  }
  const stored::StoreRecord record = store_file().record();
  for (const auto& [name, order] : record.generations()) {
    tree_tags.insert(order.pair().tree_tag());
    RETURN_IF_ERROR(keys().BeginGeneration({.order = order, .unattended = true}));
  }
  return trees_.DropAllBut(tree_tags);
}

Status Store::Change(HeldKey& key, const rules::Event& event, v1::LedgerEntry act) {
  RETURN_IF_ERROR(Explained(key, key.Apply(event, std::move(act))));
  PrepareTrees(key);
  return absl::OkStatus();
}

}  // namespace leafsign
