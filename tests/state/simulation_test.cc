// Drives the real state code over several stores with random sequences of work, faults and
// operators' mistakes. LEAFSIGN_SIMULATION_SEEDS=FIRST-LAST chooses the sequences.
#include <filesystem>
#include <random>

#include "server/operations/repair.h"
#include "tests/state/seeds.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

constexpr int kEventsInSequence = 40;
constexpr size_t kMostSites = 5;

using Keys = std::vector<HeldKey*>;
using Leaf = std::pair<std::string, uint64_t>;  // A key's ID, and a leaf of it.

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally) : random_(seed), healthy_(seed % 3 == 0), tally_(tally) {}

  // The arguments plant bugs.
  void Run(unsigned ignored_syncs = 0, bool anchor_goes_back = false) {
    faulty_disk::Ignore(ignored_syncs);
    anchor_goes_back_ = anchor_goes_back;
    sites_.reserve(kMostSites);
    sites_.emplace_back(world_);
    sites_.emplace_back(world_);
    Must(sites_[0].Create("a", PickAlgorithm()));
    for (const Site& site : sites_) {
      newest_[site.store->keyring().id()] = site.witness;
    }
    for (int i = 0; i < kEventsInSequence; ++i) {
      world_.now += absl::Milliseconds(Below(400));
      Site& site = Pick(sites_);
      if (!site.store && Below(10) == 0) {
        Repair(site);
      } else if (!site.store) {
        WithFaults("start", site, [&] { return site.Start(); });
        Inspect(site);
      } else if (Below(healthy_ ? 12 : 4) == 0) {
        Below(3) == 0 ? MeddleWithMachine(site) : Meddle(site);
      } else if (!site.store->anchoring().current() && Below(2) == 0) {
        BringBack(site);
      } else {
        Work(site);
      }
    }
    // Whatever can still sign must not repeat a leaf.
    for (Site& site : sites_) {
      Must(site.store ? absl::OkStatus() : site.Start());
      Inspect(site);
      for (const HeldKey* key : site.store->keys().AllNamed()) {
        SignWith(site, *key).IgnoreError();
      }
    }
  }

  const std::string& story() const { return story_; }

 private:
  uint64_t Below(uint64_t limit) { return random_() % limit; }

  template <class List>
  List::reference Pick(List& list) {
    return list[Below(list.size())];
  }

  std::string PickAlgorithm() {
    std::vector<std::string> algorithms = {kSmallTrees, kSmallTrees, kOneTree,
                                           "LMS-SHA256_M32_H5_W8", "HSS-SHA256_M32_H5_W8_L2"};
    return Pick(algorithms);
  }

  void Note(const Site& site, const std::string& event, const Status& status = absl::OkStatus()) {
    story_ += fmt::format("site {}: {}: {}\n", &site - sites_.data(), event, status.ToString());
    tally_[event] += status.ok() ? 1 : 0;
  }

  void CutPower() {
    for (Site& site : sites_) {
      site.Kill();
    }
    const uint64_t luck = Below(3);
    faulty_disk::CutPower([&] { return Below(2) < luck; });
  }

  // One time in four, some step of the action meets a failed write, a kill or a power cut. Now and
  // then the anchor fails instead.
  void WithFaults(const std::string& event, Site& site, const std::function<Status()>& action) {
    const bool fatal = Below(3) != 0;
    if (Below(4) == 0) {
      faulty_disk::FailAt(1 + Below(Below(2) == 0 ? 24 : 72), fatal ? UINT64_MAX : 1,
                          Below(2) == 0 ? EIO : ENOSPC);
    }
    FakeEtcd& anchor = world_.anchor->table;
    const SharedTable::Rows before = anchor.rows;
    bool anchor_failed = anchor.paused = Below(30) == 0;
    anchor.before_swap = [&] {
      const uint64_t fate = Below(30) == 0 ? 1 + Below(2) : 0;
      anchor_failed = anchor_failed || fate != 0;
      return static_cast<FakeEtcd::Fate>(fate);
    };
    const Status status = action();
    const bool failed = faulty_disk::Heal();
    anchor.paused = false;
    anchor.before_swap = [] { return FakeEtcd::Fate::kAnswered; };
    for (const auto& [id, record] : anchor.rows) {
      if (!before.contains(id) || before.at(id) != record) {
        newest_[id] = site.witness;
      }
    }
    tally_["failed anchor"] += anchor_failed && absl::IsUnavailable(status) ? 1 : 0;
    Note(site, event, status);
    Require(!absl::IsInternal(status) && !absl::IsDataLoss(status), "faults do no damage");
    Require(failed || anchor_failed || !healthy_ || !absl::IsUnavailable(status),
            "a healthy disk can be written");
    if (failed) {
      Note(site, fatal ? "killed in mid-step" : "failed write");
    }
    if ((failed && fatal) || (site.store && !site.store->fuse().Check().ok())) {
      site.Kill();
    }
    if (failed && Below(2) == 0) {
      Note(site, "power cut");
      CutPower();
    }
  }

  // Whether it ends or not, it must lose nothing of a sound journal.
  void Repair(Site& site) {
    MasterKey master(world_.master());
    WithFaults("repair", site, [&] {
      const Status status = RepairJournal(site.Options(), UnlockWith(master), DamagedJournal(""));
      return status.ok() ? status : absl::UnavailableError(status.message());
    });
  }

  Status SignWith(Site& site, const HeldKey& key) {
    v1::SignRequest request;
    request.set_key(key.pair().name());
    request.set_key_version(key.pair().version());
    const uint64_t number =
        Below(8) == 0 ? Below(messages_ + 1) : ++messages_;  // Sometimes a retry.
    request.set_message(std::to_string(number));
    request.set_request_id(fmt::format("{}/{}", key.pair().version(), number));
    request.set_receipt(Below(2) == 0 ? receipts_[key.pair().id()] : "");
    ASSIGN_OR_RETURN(const v1::SignResponse response, site.Sign(request));
    const Leaf leaf = {key.pair().id(), response.leaf_index()};
    const auto [released, fresh] = released_.try_emplace(leaf, response.signature());
    Require(released->second == response.signature(),
            fmt::format("leaf {} signs once", leaf.second));
    // Only a retry may give a leaf again, and a retry has no receipt.
    Require(fresh || response.receipt().empty(),
            fmt::format("leaf {} has one ticket", leaf.second));
    if (!response.receipt().empty()) {
      receipts_[leaf.first] = response.receipt();
    }
    recorded_[site.data].insert(leaf);
    tally_["signatures"] += 1;
    return absl::OkStatus();
  }

  // The operator keeps a written record, and never takes one reserve share from two copies.
  bool WriteDown(const Site& site, const std::string& key_id, uint32_t share) {
    return taken_[site.store->keyring().id()].emplace(key_id, share).second;
  }

  uint32_t UnnamedShare(const Site& site, const HeldKey& key) {
    const v1::KeyVersion version = Describe(key);
    for (const uint32_t share : version.reserve_shares()) {
      if (WriteDown(site, key.pair().id(), share)) {
        return share;
      }
    }
    return kShares;
  }

  // The written record is given only if the store asks for it.
  Status RecoverAll(const Site& site) {
    v1::RecoverRequest request;
    request.set_dry_run(true);
    StatusOr<v1::RecoverResponse> plan = Recover(*site.store, site.call, request);
    if (absl::StrContains(plan.status().message(), "--used")) {
      request.mutable_used();
      for (const auto& [id, share] : taken_[site.store->keyring().id()]) {
        request.mutable_used()->add_shares(share);
      }
      plan = Recover(*site.store, site.call, request);
    }
    RETURN_IF_ERROR(plan.status());
    for (const v1::Recovery& one : plan->recoveries()) {
      tally_["share chosen by the anchor"] += request.has_used() ? 0 : 1;
      if (one.has_opened_share()) {
        WriteDown(site, one.key_id(), one.opened_share());
      }
    }
    request.set_dry_run(false);
    return Recover(*site.store, site.call, request).status();
  }

  // The operator resumes only the newest copy.
  void BringBack(Site& site) {
    if (newest_[site.store->keyring().id()] == site.witness && (healthy_ || Below(4) != 0)) {
      WithFaults("resume", site, [&] { return site.Resume(); });
    } else {
      WithFaults("recover the store", site, [&] { return RecoverAll(site); });
    }
    Remember(site);
  }

  Status Transfer(Site& site, const HeldKey& key) {
    std::vector<uint32_t> shares;
    const v1::KeyVersion version = Describe(key);
    if (Below(3) != 0 && !version.open_shares().empty()) {
      shares.push_back(version.open_shares(0));
    }
    if (const uint32_t share = Below(4) == 0 ? UnnamedShare(site, key) : kShares; share < kShares) {
      shares.push_back(share);
    }
    const bool all = shares.empty() && Below(2) == 0;
    for (const HeldKey* each : shares.empty() ? site.store->keys().Stateful() : Keys()) {
      for (const int share : rules::ReserveShares(each->snapshot().state.record)) {
        if ((all || each->pair().name() == key.pair().name()) &&
            !WriteDown(site, each->pair().id(), share)) {
          return absl::CancelledError("another copy may have taken that share");
        }
      }
    }
    std::vector<std::string> others = identities_;
    std::erase_if(others, [&](const std::string& identity) {
      return identity.starts_with(Hex(site.store->keyring().id()));
    });
    ASSIGN_OR_RETURN(std::string bundle, site.Transfer(all ? "" : key.pair().name(), shares,
                                                       others.empty() ? "" : Pick(others),
                                                       shares.empty() ? 0 : key.pair().version()));
    bundles_.push_back(std::move(bundle));
    return absl::OkStatus();
  }

  Status ImportAll(const Site& site) {
    Status outcome = absl::NotFoundError("no bundle is for this store");
    for (const std::string& bundle : bundles_) {
      if (const Status status = site.Import(bundle);
          !absl::IsFailedPrecondition(status) && !outcome.ok()) {
        outcome = status;
      }
    }
    return outcome;
  }

  Status Delete(const Site& site, const std::string& name) {
    for (const HeldKey* version : Must(site.store->keys().Find(name))) {
      kept_[site.witness].erase(version->pair().id());
    }
    RETURN_IF_ERROR(SetDisabled(*site.store, site.call, name, true));
    return DeleteKey(*site.store, site.call, name);
  }

  void Work(Site& site) {
    std::vector<HeldKey*> keys = site.store->keys().AllNamed();
    const uint64_t choice = Below(32);
    if (choice < 5 || (keys.empty() && choice >= 8)) {
      WithFaults("import", site, [&] { return ImportAll(site); });
    } else if (choice < 6) {
      WithFaults("create", site,
                 [&] { return site.Create(Below(2) == 0 ? "a" : "b", PickAlgorithm()); });
    } else if (choice < 7) {
      WithFaults("stop", site, [&] { return site.store->Settle(); });
      site.Kill();
    } else if (choice < 8) {
      Note(site, "kill");
      Below(2) == 0 ? site.Kill() : CutPower();
    } else {
      WorkOn(site, *Pick(keys), choice - 8);
    }
    Remember(site);
  }

  void WorkOn(Site& site, const HeldKey& key, uint64_t choice) {
    const std::string name = key.pair().name();
    const uint32_t version = key.pair().version();
    Store& store = *site.store;
    if (key.Ask(rules::IsLocked) && Below(3) == 0) {
      WithFaults("recover the store", site, [&] { return RecoverAll(site); });
    } else if (key.Ask(rules::IsLocked) && Below(2) == 0) {
      WithFaults("recover", site,
                 [&] { return site.Recover(name, UnnamedShare(site, key), version); });
    } else if (choice < 4) {
      WithFaults("transfer", site, [&] { return Transfer(site, key); });
    } else if (choice < 5) {
      WithFaults("open share", site,
                 [&] { return site.OpenShare(name, UnnamedShare(site, key), version); });
    } else if (choice < 6 && Below(2) == 0) {
      v1::RotateKeyRequest request;
      request.set_name(name);
      WithFaults("rotate", site, [&] { return RotateKey(store, site.call, request); });
    } else if (choice < 7 && Below(4) == 0) {
      WithFaults("delete", site, [&] { return Delete(site, name); });
    } else if (choice < 8) {
      WithFaults("disable or enable", site,
                 [&] { return SetDisabled(store, site.call, name, Below(4) == 0); });
    } else if (choice < 9) {
      WithFaults("background work", site, [&] {
        RETURN_IF_ERROR(store.builder().Work({}, [] { return false; }).status());
        return store.WitnessLedgerHead();
      });
    } else {
      WithFaults("sign", site, [&] {
        for (uint64_t count = 1 + Below(4); count > 0; --count) {
          RETURN_IF_ERROR(SignWith(site, key));
        }
        return Below(2) == 0
                   ? ReserveAhead(*store.keys().FindById(key.pair().id()), tally_["extensions"])
                   : absl::OkStatus();
      });
    }
  }

  std::string CopyData(const std::string& data) {
    std::string copy = world_.Copy(data);
    recorded_[copy] = recorded_[data];
    return copy;
  }

  std::string CopyWitness(const std::string& witness) {
    const uint64_t manner = Below(5);
    if (manner == 0) {
      return world_.NewDirectory();
    }
    return manner <= 2 ? world_.Copy(witness) : world_.HardLink(witness);
  }

  // Backs up, restores, copies and loses things. In a healthy sequence, only the data directory.
  void Meddle(Site& site) {
    const std::string id = site.store->keyring().id();
    std::vector<std::string>& old_data = old_data_[id];
    std::vector<std::string>& old_witnesses = old_witnesses_[id];
    const uint64_t choice = Below(healthy_ ? 5 : 12);
    if (choice < 2 || old_data.empty()) {
      Note(site, "back up");
      old_data.push_back(Below(2) == 0 ? site.Backup() : world_.Copy(site.data));
      recorded_[old_data.back()] = recorded_[site.data];
      old_witnesses.push_back(healthy_ ? "" : CopyWitness(site.witness));
      return;
    }
    if (choice >= 9 && sites_.size() < kMostSites) {
      Note(site, "copy the store");
      sites_.emplace_back(world_, CopyData(site.data), CopyWitness(site.witness));
      return;
    }
    site.Kill();
    if (choice < 4) {
      Note(site, "restore the data");
      old_data.push_back(std::exchange(site.data, CopyData(Pick(old_data))));
    } else if (choice < 5) {
      Note(site, "lose the log");
      std::filesystem::remove(site.data + "/journal.db-wal");
      Must(SyncDirectory(site.data));
      recorded_[site.data].clear();
    } else if (choice < 7) {
      Note(site, "mount another witness");
      std::swap(site.witness, Pick(old_witnesses));
    } else if (std::vector<std::string> files = FilesIn(site.witness); !files.empty()) {
      Note(site, "lose a witness file");
      std::filesystem::remove(Pick(files));
      Must(SyncDirectory(site.witness));
    }
  }

  // Reboots, and snapshots of whole disks.
  void MeddleWithMachine(Site& site) {
    auto& snapshots = snapshots_[site.store->keyring().id()];
    const uint64_t choice = healthy_ ? 0 : Below(8);
    if (choice < 1) {
      Note(site, "reboot");
      CutPower();
      world_.anchor->Reboot();
      rebooted_ = true;
    } else if (choice < 3 || snapshots.empty()) {
      Note(site, "take a snapshot");
      snapshots.emplace_back(site.Snapshot(), world_.anchor->table.rows);
      recorded_[snapshots.back().first.data] = recorded_[site.data];
    } else {
      const auto& [snapshot, anchor] = Pick(snapshots);
      const bool beside = choice < 4 && sites_.size() < kMostSites;
      Note(site, beside ? "start a clone" : "roll the disks back");
      Site& restored = beside ? sites_.emplace_back(site) : site;
      restored = snapshot.Snapshot();
      recorded_[restored.data] = recorded_[snapshot.data];
      world_.anchor->table.rows = anchor_goes_back_ ? anchor : world_.anchor->table.rows;
    }
  }

  void Remember(const Site& site) {
    if (!site.store) {
      return;
    }
    for (const HeldKey* key : site.store->keys().AllNamed()) {
      kept_[site.witness].insert(key->pair().id());
      Require(!healthy_ || !key->Ask(rules::IsLocked), "a healthy sequence locks no key");
    }
    if (const std::string identity = site.Identity();
        !identity.empty() && std::ranges::count(identities_, identity) == 0) {
      identities_.push_back(identity);
    }
  }

  void Inspect(const Site& site) {
    if (!site.store) {
      return;
    }
    std::set<Leaf> leaves;
    for (const v1::LedgerEntry& entry : site.Entries()) {
      Require(!entry.has_leaf_index() || leaves.emplace(entry.key_id(), entry.leaf_index()).second,
              "a ledger has each leaf once");
    }
    Require(std::ranges::includes(leaves, recorded_[site.data]),
            "every released signature has its entry");
    for (const std::string& id : healthy_ ? kept_[site.witness] : std::set<std::string>()) {
      const HeldKey* key = site.store->keys().FindById(id);
      Require(key != nullptr && key->Seeds().ok(), "no key is lost");
    }
    Require(!healthy_ || site.store->store_file().identity().ok(),
            "a healthy store keeps its identity");
    Require(!healthy_ || rebooted_ || site.store->anchoring().current(),
            "only a reboot pauses a healthy store");
    Remember(site);
  }

  std::mt19937_64 random_;
  bool healthy_;
  Tally& tally_;
  std::string story_;
  World world_;
  std::vector<Site> sites_;

  uint64_t messages_ = 0;
  std::map<Leaf, std::string> released_;
  std::map<std::string, std::set<Leaf>> recorded_;     // By data directory.
  std::map<std::string, std::set<std::string>> kept_;  // Key IDs, by witness directory.
  std::map<std::string, std::string> receipts_;
  bool anchor_goes_back_ = false;
  bool rebooted_ = false;
  std::vector<std::string> identities_;
  std::vector<std::string> bundles_;
  // The rest are by store ID.
  std::map<std::string, std::set<Leaf>> taken_;  // Key IDs, and their reserve shares.
  std::map<std::string, std::string> newest_;    // The witness that last moved the anchor.
  std::map<std::string, std::vector<std::pair<Site, SharedTable::Rows>>> snapshots_;
  std::map<std::string, std::vector<std::string>> old_data_;
  std::map<std::string, std::vector<std::string>> old_witnesses_;
};

TEST(Simulation, KeepsEveryPromise) { SimulateEach<Simulation>("1-600"); }

TEST(Simulation, NoticesEachKindOfMissingSync) {
  for (const unsigned bug :
       {faulty_disk::kLogSyncs, faulty_disk::kWitnessSyncs, faulty_disk::kDirectorySyncs}) {
    // A lock loses the open shares, and a lost identity the transfers that are sealed to it.
    EXPECT_TRUE(Breaks<Simulation>({"signs once", "has one ticket", "has its entry",
                                    "no key is lost", "locks no key", "keeps its identity"},
                                   bug))
        << "kind " << bug;
  }
}

TEST(Simulation, NoticesAnAnchorThatGoesBackWithTheDisks) {
  EXPECT_TRUE(Breaks<Simulation>({"signs once"}, 0, /*anchor_goes_back=*/true));
}

}  // namespace
}  // namespace leafsign
