// In a cluster, etcd is the anchor. docs/cluster.md has the reasons for its two kinds of row here.
//
// A replica swaps its own "pulse" row before it releases signatures. Of two clones of one process,
// only one can. A replica whose journal is new or restored cannot tell whether etcd has gone back
// too, so it writes a "plea" row. Another answers that if it has seen a pulse of that slot, and has
// been in touch with etcd ever since.
#pragma once

#include "server/state/storage.h"
#include "server/state/witness/etcd_witness.h"

namespace leafsign {

// The journal's settings: its file's stamp, and a note that it is not the file that had the stamp.
constexpr std::string_view kStampSetting = "stamp";
constexpr std::string_view kUnvouchedSetting = "unvouched";

class EtcdAnchoring final : public Anchoring {
 public:
  EtcdAnchoring(Storage& storage, EtcdWitness& witness)
      : storage_(storage), witness_(witness), table_(*storage.options().shared_table) {}

  // Before the keys are read, so that the first pulse fails if etcd goes back after that.
  Status Open();

  std::string WhyUnknown() const override;
  Status Consult(Keys keys) override;
  Status TakeOver(History history, rules::ShareSet taken) override;
  Status Confirm() override;
  void Pace() override;
  Status Probe() override { return witness_.TryToWrite(); }

 private:
  // What etcd held when this replica came into touch with it.
  struct FirstSight {
    uint64_t outages;
    bool any_keys;
    SharedTable::Rows pulses;
  };

  Status Vouch(const SharedTable::Rows& pleas, bool any_keys);
  Status Plead(const std::string& present);
  Status BecomeCurrent();

  Storage& storage_;
  EtcdWitness& witness_;
  SharedTable& table_;
  std::string name_;  // Of its rows: SLOT/STAMP.
  const std::string plea_ = Hex(RandomString(16));
  std::optional<FirstSight> first_sight_;         // Needs the turn.
  absl::Time next_pulse_ = absl::InfinitePast();  // Only the ledger's one committer uses it.

  Mutex pulsing_;
  std::string pulse_ ABSL_GUARDED_BY(pulsing_);
};

}  // namespace leafsign
