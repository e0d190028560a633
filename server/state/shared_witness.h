// The witness of a cluster. docs/cluster.md lists its rows, and has the reasons.
#pragma once

#include <mutex>

#include "server/state/options.h"
#include "server/state/witness.h"

namespace leafsign {

// A replica signs only if it knows all that was done up to this long ago. So whoever waits this
// long after an act knows that every replica obeys it.
constexpr absl::Duration kLease = absl::Seconds(2);

class SharedWitness final : public Witness {
 public:
  SharedWitness(const StoreOptions& options, const Keyring& keyring)
      : options_(options), table_(*options.shared_table), keyring_(keyring) {}

  // Fails unless etcd holds this store's cluster.
  Status CheckCluster() const;

  // Lists no keys; Survey finds those.
  StatusOr<std::vector<std::string>> List() const override { return std::vector<std::string>(); }
  StatusOr<Testimony> Read(const std::string& name) override;
  Status Write(WitnessSlot& slot, std::string_view record, News news) override;
  Status CheckInTouch() const override;

  // Gives `learn` every key's record, by its name, if there may be news. Then renews the lease.
  // One call at a time.
  using Learn = std::function<Status(std::map<std::string, Testimony>)>;
  Status Survey(const Learn& learn);

 private:
  std::string RowOf(const std::string& name) const;
  StatusOr<Testimony> Unseal(const std::string& name, std::string row) const;
  Status Look(const Learn& learn);

  const StoreOptions& options_;
  SharedTable& table_;
  const Keyring& keyring_;

  mutable std::mutex mutex_;
  std::string news_;  // The value of that row, up to which all is known.
  absl::Time current_at_ = absl::InfinitePast();
  absl::Time surveyed_at_ = absl::InfinitePast();
  Status failure_;
};

// The row that makes a cluster: the store key, under the master key. Empty if there is none.
StatusOr<std::optional<stored::Cluster>> ReadCluster(SharedTable& table);
// kAborted if there is a cluster, unless `replace`.
Status WriteCluster(SharedTable& table, const Keyring& store_key,
                    const stored::WrappedStoreKey& wrapped, bool replace);

}  // namespace leafsign
