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

  void Run(bool etcd_ignores_conflicts = false) {
    constexpr int kEvents = 60;
    etcd_->ignores_conflicts = etcd_ignores_conflicts;
    for (uint32_t slot = 0; slot < kSlots; ++slot) {
      replicas_.emplace_back(Site(world_, etcd_, slot, kSlots));
    }
    Must(replicas_[0].Create("a", kSmallTrees));
    etcd_->before_swap = [&] { return Interfere(); };
    for (int i = 0; i < kEvents; ++i) {
      world_.now += absl::Milliseconds(Below(400));
      Replica& replica = replicas_[Below(replicas_.size())];
      const uint64_t choice = Below(12);
      choice < 2 ? Meddle(replica) : choice < 3 ? WorkOnFailingDisk(replica) : Work(replica);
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
    bool in_place = false;   // Its disk has gone back, and its journal cannot tell.
    bool forgotten = false;  // Both its disk and etcd have gone back, so it must not be resumed.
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
    if (Replica& other = replicas_[Below(replicas_.size())];
        Below(4) == 0 && !other.busy && !disk_fails_) {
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
    ASSIGN_OR_RETURN(const auto response, site.Sign(request));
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
    } else if (!replica.store->anchoring().current() && Below(2) == 0) {
      BringBack(replica);
    } else if (std::vector<HeldKey*> keys = replica.store->keys().AllNamed();
               keys.empty() || Below(30) == 0) {
      Note(replica, "create", replica.Create(Below(2) == 0 ? "a" : "b", kSmallTrees));
    } else {
      WorkOn(replica, *keys[Below(keys.size())]);
    }
    if (replica.store && !replica.store->fuse().Check().ok()) {
      replica.Kill();
    }
    if (replica.store && !disk_fails_ && Below(8) == 0) {
      replica.old_data.push_back(replica.Backup());
    }
    replica.busy = false;
  }

  void WorkOnFailingDisk(Replica& replica) {
    disk_fails_ = true;
    faulty_disk::FailAt(1 + Below(12), UINT64_MAX, EIO);
    Work(replica);
    disk_fails_ = false;
    if (faulty_disk::Heal()) {
      Note(replica, "failed disk");
      replica.Kill();
      if (Below(3) == 0) {
        Note(replica, "power cut");
        std::ranges::for_each(replicas_, &Replica::Kill);
        outside_.Kill();
        faulty_disk::CutPower([&] { return Below(2) == 0; });
        Must(outside_.Start());
      }
    }
  }

  void BringBack(Replica& replica) {
    if (Below(2) == 0) {
      for (Replica& each : replicas_) {
        if (each.store && (!each.busy || &each == &replica)) {
          const bool busy = std::exchange(each.busy, true);
          each.store->Follow().IgnoreError();
          each.busy = busy;
        }
      }
      replica.store->Follow().IgnoreError();
      tally_["vouch"] += replica.store->anchoring().current() ? 1 : 0;
    } else if (!replica.forgotten) {
      Note(replica, "resume", replica.Resume());
    } else {
      v1::RecoverRequest request;  // Only the next reserve share is left to it.
      for (uint32_t share = 0; share < kShares; ++share) {
        request.mutable_used()->add_shares(share == next_reserve_ ? 0 : share);
      }
      ++next_reserve_;
      Note(replica, "recover the replica", Recover(*replica.store, replica.call, request).status());
    }
  }

  // To a store outside the cluster, which signs with what it gets.
  Status Transfer(const Replica& replica, const HeldKey& key) {
    const v1::KeyVersion version = Describe(key);
    const uint32_t share = version.open_shares().empty() ? 0 : version.open_shares(0);
    ASSIGN_OR_RETURN(
        const std::string bundle,
        replica.Transfer(key.pair().name(), {share}, outside_.Identity(), version.version()));
    RETURN_IF_ERROR(disk_fails_ ? absl::CancelledError("") : outside_.Import(bundle));
    for (const HeldKey* arrived : outside_.store->keys().AllNamed()) {
      Sign(outside_, *arrived).IgnoreError();
    }
    return absl::OkStatus();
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
      distrusted_ = distrusted_ || key.paused();
      Note(replica, "recover", replica.Recover(name, next_reserve_++, key.pair().version()));
    } else if (choice < 12) {
      Note(replica, "stop", store.Settle());
      replica.Kill();
    } else if (choice < 15) {
      Note(replica, "transfer", Transfer(replica, key));
    } else {
      Status status = Below(3) != 0 ? store.Follow() : absl::OkStatus();
      for (uint64_t count = 1 + Below(6); count > 0 && status.ok(); --count) {
        status = Sign(replica, key);
      }
      status.Update(
          status.ok() && Below(2) == 0
              ? ReserveAhead(*store.keys().FindById(key.pair().id()), tally_["extensions"])
              : status);
      Note(replica, "sign", status);
    }
  }

  void ReplaceDisk(Replica& replica) {
    replica.Kill();
    const bool etcd_is_behind = restored_ && replica.exposed;
    replica.forgotten = replica.forgotten || etcd_is_behind;
    replica.exposed = true;
    replica.in_place = false;
    if (replica.old_data.empty() || Below(2) == 0) {
      Note(replica, "lose the disk");
      replica.data = NewJournal(replica.slot);
      return;
    }
    const std::string& old = replica.old_data[Below(replica.old_data.size())];
    if (replica.forgotten || Below(2) == 0) {
      Note(replica, "restore a backup");
      replica.data = world_.Copy(old);
      return;
    }
    // As a snapshot of the volume would. That is not survived together with a restore of etcd.
    Note(replica, "roll the disk back");
    replica.in_place = true;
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
    } else if (std::ranges::none_of(replicas_,
                                    [](auto& each) { return each.exposed && each.in_place; })) {
      Note(replica, "restore etcd");
      etcd_->DeliverDelayed();
      etcd_->rows = snapshots_[Below(snapshots_.size())];
      world_.now += kLease;  // No restore is quicker.
      for (Replica& each : replicas_) {
        each.forgotten = each.forgotten || each.exposed;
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
    } else if (choice < 7) {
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
        Require(restored_ || distrusted_ || !key->Ask(rules::IsLocked),
                "no key is locked without a restore");
        Sign(replica, *key).IgnoreError();
      }
      views.insert(view);
    }
    Require(views.size() == 1, "all replicas have the same keys");
    for (Replica& replica : replicas_) {
      Must(replica.store->Follow());  // Those signatures may let one vouch for another.
    }
    for (Replica& replica : replicas_) {
      Must(replica.store->Follow());
    }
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
  Site outside_{world_};
  bool disk_fails_ = false;

  std::vector<SharedTable::Rows> snapshots_;
  bool restored_ = false;
  bool distrusted_ = false;  // The operator has chosen to recover a paused replica.
  uint32_t next_reserve_ = 24;
  std::set<std::pair<std::string, uint64_t>> released_;
  std::map<std::string, std::string> receipts_;
};

TEST(ClusterSimulation, KeepsEveryPromise) { SimulateEach<ClusterSimulation>("1-120"); }

TEST(ClusterSimulation, NoticesAnEtcdThatIgnoresConflicts) {
  EXPECT_TRUE(Breaks<ClusterSimulation>({"signs once"}, /*etcd_ignores_conflicts=*/true));
}

}  // namespace
}  // namespace leafsign
