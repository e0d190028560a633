// The witness of a cluster. docs/cluster.md lists its rows, and has the reasons.
#pragma once

#include "common/mutex.h"
#include "server/state/options.h"
#include "server/state/witness/witness.h"

namespace leafsign {

// A replica signs only if it knows all that was done up to this long ago. So whoever waits this
// long after an act knows that every replica obeys it.
constexpr absl::Duration kLease = absl::Seconds(2);

class EtcdWitness final : public Witness {
 public:
  EtcdWitness(const StoreOptions& options, const Keyring& keyring)
      : options_(options), table_(*options.shared_table), keyring_(keyring) {}

  // Fails unless etcd holds this store's cluster.
  Status CheckCluster() const;

  // Lists no keys; Survey finds those.
  StatusOr<std::vector<std::string>> List() const override { return std::vector<std::string>(); }
  StatusOr<WitnessReading> Read(const std::string& name) override;
  Status Write(WitnessEntry& entry, std::string_view record, rules::News news) override;

  bool shared() const override { return true; }
  Status Survey(const Learn& learn) override;  // It renews the lease.
  Status CheckInTouch() const override;
  Status CheckLastWrite() const override;
  void AwaitReplicas() const override { options_.sleep(kLease); }

  // Swaps rows that are not records, and has every replica look.
  Status Announce(const SharedTable::Rows& expected, SharedTable::Rows changes);
  // Sends a write that can never take effect, which etcd refuses all the same if it is over quota.
  Status TryToWrite();
  // How often it has been out of touch, in which time etcd may have been restored.
  uint64_t outages() const { return outages_; }

 private:
  std::string RowOf(const std::string& name) const;
  StatusOr<WitnessReading> Unseal(const std::string& name, std::string row) const;
  Status Look(const Learn& learn);
  Status Swap(const SharedTable::Rows& expected, const SharedTable::Rows& changes);

  const StoreOptions& options_;
  SharedTable& table_;
  const Keyring& keyring_;

  std::atomic<uint64_t> outages_ = 0;
  mutable Mutex mutex_;
  std::string news_ ABSL_GUARDED_BY(mutex_);  // The value of that row, up to which all is known.
  absl::Time current_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time surveyed_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  Status failure_ ABSL_GUARDED_BY(mutex_);
  Status last_write_ ABSL_GUARDED_BY(mutex_);
};

// The row that makes a cluster: the store key, under the master key. Empty if there is none.
StatusOr<std::optional<stored::Cluster>> ReadCluster(SharedTable& table);
StatusOr<bool> HasKeys(SharedTable& table);
// kAborted if there is a cluster, unless `replace`.
Status WriteCluster(SharedTable& table, const Keyring& store_key,
                    const stored::WrappedStoreKey& wrapped, bool replace);

}  // namespace leafsign
