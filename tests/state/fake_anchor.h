// One machine's anchor for any number of stores. Its swaps fail as etcd's do.
#pragma once

#include "server/state/anchor/anchor.h"
#include "tests/state/fake_etcd.h"

namespace leafsign {

class FakeAnchor final : public Anchor {
 public:
  StatusOr<std::string> Read(const Keyring& store_key) override {
    return table.Get(store_key.id());
  }

  Status Swap(const Keyring& store_key, const std::string& expected,
              const std::string& record) override {
    if (before_next_swap) {
      std::exchange(before_next_swap, nullptr)();
    }
    return table.Swap({{store_key.id(), expected}}, {{store_key.id(), Unpadded(Padded(record))}});
  }

  std::string WhyEmpty() const override { return "the machine has rebooted"; }
  void DistrustMemory() override { Reboot(); }

  void Reboot() {
    table.DeliverDelayed();
    table.rows.clear();
  }

  FakeEtcd table;
  std::function<void()> before_next_swap;
};

}  // namespace leafsign
