// Drives three replicas with random sequences of work and faults, in all the combinations that
// docs/cluster.md promises to survive. LEAFSIGN_SIMULATION_SEEDS=FIRST-LAST chooses the sequences.
#include <deque>
#include <random>

#include "tests/state/fake_etcd.h"
#include "tests/state/seeds.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

class ClusterSimulation {
 public:
  // A restored etcd and two processes in one slot are not survived together.
  ClusterSimulation(uint64_t seed, Tally& tally)
      : random_(seed), restores_(seed % 2 == 0), tally_(tally) {}

  void Run() {
    constexpr int kEvents = 60;
    for (uint32_t slot = 0; slot < kSlots; ++slot) {
      replicas_.emplace_back(Site(world_, etcd_, slot, kSlots));
    }
    Must(replicas_[0].Create("a", kSmallTrees));
    etcd_->before_swap = [&] { return Interfere(); };
    for (int i = 0; i < kEvents; ++i) {
      world_.now += absl::Milliseconds(Below(400));
      Replica& replica = replicas_[Below(replicas_.size())];
      Below(6) == 0 ? Meddle(replica) : Work(replica);
    }
    Conclude();
  }

  const std::string& story() const { return story_; }

 private:
  static constexpr uint32_t kSlots = 3;

  struct Replica : Site {
    explicit Replica(Site site) : Site(std::move(site)) {}
    std::vector<std::string> old_data;
    // Until it has started or reconnected, only one of its disk and etcd has its marks.
    bool exposed = false;
    bool busy = false;
  };

  uint64_t Below(uint64_t limit) { return random_() % limit; }

  void Note(const Replica& replica, const std::string& event, const Status& status = {}) {
    story_ += fmt::format("slot {} in {}: {}: {}\n", replica.slot, replica.data, event,
                          status.ToString());
    tally_[event] += status.ok() ? 1 : 0;
    Require(!absl::IsInternal(status) && !absl::IsDataLoss(status) && !absl::IsAborted(status),
            "faults do no damage");
  }

  // Between a replica's read and its write, another may act, and the write may time out.
  FakeEtcd::Fate Interfere() {
    if (Replica& other = replicas_[Below(replicas_.size())]; Below(4) == 0 && !other.busy) {
      Note(other, "gets in between");
      Work(other);
    }
    return Below(10) != 0 ? FakeEtcd::Fate::kAnswered : static_cast<FakeEtcd::Fate>(1 + Below(3));
  }

  Status Sign(const Site& site, const HeldKey& key) {
    if (!site.store->keys().IsNamed(key)) {
      return NoSuchKey(key.pair().name());  // The name may be another key's by now.
    }
    v1::SignRequest request;
    request.set_key(key.pair().name());
    request.set_key_version(key.pair().version());
    request.set_message("");
    request.set_receipt(Below(2) == 0 ? receipts_[key.pair().id()] : "");
    ASSIGN_OR_RETURN(const auto response, leafsign::Sign(*site.store, site.call, request));
    Require(released_.emplace(key.pair().id(), response.leaf_index()).second,
            fmt::format("leaf {} signs once", response.leaf_index()));
    receipts_[key.pair().id()] = response.receipt();
    tally_["signatures"] += 1;
    return absl::OkStatus();
  }

  void Work(Replica& replica) {
    replica.busy = true;
    if (!replica.store) {
      Note(replica, "start", replica.Start());
      replica.exposed = replica.exposed && !replica.store;
    } else if (std::vector<HeldKey*> keys = replica.store->keys().AllNamed();
               keys.empty() || Below(30) == 0) {
      Note(replica, "create", replica.Create(Below(2) == 0 ? "a" : "b", kSmallTrees));
    } else {
      WorkOn(replica, *keys[Below(keys.size())]);
    }
    if (replica.store && Below(8) == 0) {
      replica.old_data.push_back(replica.Backup());
    }
    replica.busy = false;
  }

  void WorkOn(Replica& replica, const HeldKey& key) {
    const std::string name = key.pair().name();
    Store& store = *replica.store;
    const uint64_t choice = Below(40);
    if (choice < 1) {
      v1::RotateKeyRequest request;
      request.set_name(name);
      Note(replica, "rotate", RotateKey(store, replica.call, request));
    } else if (choice < 4) {
      Note(replica, "disable or enable", SetDisabled(store, replica.call, name, Below(4) == 0));
    } else if (choice < 6) {
      Note(replica, "delete", DeleteKey(store, replica.call, name));
    } else if (choice < 8) {  // The operator never names a reserve share twice.
      Note(replica, "open share", replica.OpenShare(name, next_reserve_++, key.pair().version()));
    } else if (choice < 9) {
      Note(replica, "recover", replica.Recover(name, next_reserve_++, key.pair().version()));
    } else if (choice < 12) {
      Note(replica, "stop", store.Settle());
      replica.Kill();
    } else {
      Status status = Below(3) != 0 ? store.Follow() : absl::OkStatus();
      for (uint64_t count = 1 + Below(6); count > 0 && status.ok(); --count) {
        status = Sign(replica, key);
      }
      Note(replica, "sign", status);
    }
  }

  void ReplaceDisk(Replica& replica) {
    replica.Kill();
    replica.exposed = true;
    if (replica.old_data.empty() || Below(2) == 0) {
      Note(replica, "lose the disk");
      replica.data = NewJournal(replica.slot);
      return;
    }
    // In place, as a snapshot of the volume would, or as a copy.
    Note(replica, "roll the disk back");
    const std::string& old = replica.old_data[Below(replica.old_data.size())];
    if (Below(2) == 0) {
      replica.data = world_.Copy(old);
      return;
    }
    WriteFile(replica.data + "/journal.db", ReadFile(old + "/journal.db"));
    WriteFile(replica.data + "/journal.db-wal", "");
  }

  std::string NewJournal(uint32_t slot) {
    const auto interfere =
        std::exchange(etcd_->before_swap, [] { return FakeEtcd::Fate::kAnswered; });
    const bool paused = std::exchange(etcd_->paused, false);
    std::string data = Site(world_, etcd_, slot, kSlots, /*start=*/false).data;
    etcd_->before_swap = interfere;
    etcd_->paused = paused;
    return data;
  }

  void RestoreEtcd(const Replica& replica) {
    if (snapshots_.empty() || Below(2) == 0) {
      snapshots_.push_back(etcd_->rows);
    } else if (std::ranges::none_of(replicas_, &Replica::exposed)) {
      Note(replica, "restore etcd");
      etcd_->DeliverDelayed();
      etcd_->rows = snapshots_[Below(snapshots_.size())];
      for (Replica& each : replicas_) {
        each.exposed = true;
      }
      restored_ = true;
    }
  }

  void Meddle(Replica& replica) {
    const uint64_t choice = Below(12);
    if (choice < 1) {
      Note(replica, "pause or resume etcd");
      etcd_->paused = !etcd_->paused && Below(2) == 0;
    } else if (choice < 3) {
      etcd_->paused = false;
      etcd_->DeliverDelayed();
    } else if (choice < 4) {
      Note(replica, "kill");
      replica.Kill();
    } else if (choice < 7 && !(restored_ && replica.exposed)) {
      ReplaceDisk(replica);
    } else if (restores_ && choice < 11) {
      RestoreEtcd(replica);
    } else if (restores_) {
      RestartAll();
    } else if (replicas_.size() < kSlots + 2) {
      Note(replica, "second process in the slot");
      Replica& twin = replicas_.emplace_back(Site(replica));
      twin.Kill();
      twin.data = Below(2) == 0 ? NewJournal(replica.slot) : world_.Copy(replica.data);
    }
  }

  void RestartAll() {
    for (Replica& replica : replicas_) {
      replica.Kill();
      Work(replica);
    }
  }

  // Once all is well again, the replicas agree, and whatever signs does not repeat a leaf.
  void Conclude() {
    etcd_->before_swap = [] { return FakeEtcd::Fate::kAnswered; };
    etcd_->paused = false;
    etcd_->DeliverDelayed();
    RestartAll();
    RestartAll();
    std::set<std::string> views;
    for (Replica& replica : replicas_) {
      Must(replica.store->Follow());
      std::string view;
      for (const HeldKey* key : replica.store->keys().AllNamed()) {
        view += fmt::format("{} {}", key->pair().id(), key->snapshot().state.record.disabled);
        Require(restored_ || CheckUnlocked(*key).ok(), "no key is locked without a restore");
        Sign(replica, *key).IgnoreError();
      }
      views.insert(view);
    }
    Require(views.size() == 1, "all replicas have the same keys");
    const SharedTable::Rows settled = etcd_->rows;
    world_.now += absl::Hours(1);
    for (Replica& replica : replicas_) {
      Must(replica.store->Follow());
    }
    Require(etcd_->rows == settled, "idle replicas write nothing");
  }

  std::mt19937_64 random_;
  bool restores_;
  Tally& tally_;
  std::string story_;
  World world_;
  std::shared_ptr<FakeEtcd> etcd_ = std::make_shared<FakeEtcd>();
  std::deque<Replica> replicas_;

  std::vector<SharedTable::Rows> snapshots_;
  bool restored_ = false;
  uint32_t next_reserve_ = 24;
  std::set<std::pair<std::string, uint64_t>> released_;
  std::map<std::string, std::string> receipts_;
};

TEST(ClusterSimulation, KeepsEveryPromise) { SimulateEach<ClusterSimulation>("1-120"); }

}  // namespace
}  // namespace leafsign
