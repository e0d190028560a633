// Two replicas on one etcd, and perhaps a second process in the first one's slot.
#include <array>

#include "server/state/rules/merge.h"
#include "tests/rules/worlds.h"

namespace leafsign::checker {
namespace {

constexpr uint64_t kFirstLeap = uint64_t{1} << 40;  // Of the generation, after a restore.

struct Replica {
  uint32_t slot = 0;
  bool exists = true;
  std::optional<rules::Record> journal = {};
  std::optional<rules::Key> key = {};  // While it runs.
  // Until it has been in step with etcd again, only one of the two has its marks.
  bool exposed = false;

  std::string Print() const { return Fingerprint(exists, journal, key, exposed).text; }
};

// How many times each thing may still happen.
struct EtcdBudget {
  int stops = 0, disk_faults = 0, restores = 0, twins = 0, time_outs = 0, openings = 0;
  bool crashes = true;
};

struct EtcdWorld : Common {
  static constexpr std::array kFaults = {Fault::kCrash, Fault::kTimeOut, Fault::kTimeOutButDone};

  std::array<Replica, 3> replicas = {{{0}, {1}, {0, false}}};
  rules::Record etcd;
  std::optional<rules::Record> snapshot;
  std::optional<rules::Record> backup;  // Of the first replica's journal.
  EtcdBudget budget;
  bool restored = false;
  bool untouched = false;        // Nothing has been written to etcd since its restore.
  bool disk_was_harmed = false;  // Follows from the budget, so it is not in the fingerprint.

  std::string Fingerprint() const {
    return checker::Fingerprint(released, replicas[0].Print(), replicas[1].Print(),
                                replicas[2].Print(), etcd, snapshot, backup, budget.stops,
                                budget.disk_faults, budget.restores, budget.twins, budget.time_outs,
                                budget.openings, restored, untouched)
        .text;
  }

  // Until etcd can go back, a generation matters only in being 0 or not. Forgetting the rest makes
  // states that differ only in that one state.
  void Tidy() {
    if (restored || budget.restores > 0) {
      return;
    }
    etcd.generation = 1;
    for (Replica& replica : replicas) {
      for (rules::Record* record : {replica.journal ? &*replica.journal : nullptr,
                                    replica.key ? &replica.key->record : nullptr}) {
        if (record != nullptr) {
          record->generation = std::min<uint64_t>(record->generation, 1);
        }
      }
    }
  }

  // A swap follows its read at once here. One that another replica gets in before writes nothing,
  // like one that is lost.
  bool Apply(Replica& replica, const rules::Event& event) {
    const auto transition = replica.key ? Plan(*replica.key, event) : std::nullopt;
    if (!transition) {
      return false;
    }
    for (const rules::Write& write : transition->writes) {
      const bool to_etcd = write.to == rules::Write::To::kWitness;
      const bool fails =
          to_etcd && budget.time_outs > 0
              ? attempt.Meets({Fault::kCrash, Fault::kTimeOut, Fault::kTimeOutButDone})
              : budget.crashes && attempt.Meets({Fault::kCrash});
      if (fails && attempt.fault == Fault::kCrash) {
        replica.key.reset();
        return false;
      }
      if (!to_etcd) {
        replica.journal = write.record;
      } else if (!fails || attempt.fault == Fault::kTimeOutButDone) {
        etcd = write.record;
        untouched = false;
      }
      if (fails) {
        budget.time_outs -= 1;
        replica.key = rules::AfterFailure(*replica.key, *transition);
        return false;
      }
    }
    replica.key = transition->after;
    return true;
  }

  bool CatchUp(Replica& replica) {
    const rules::Record shared = etcd;
    const bool has_seen_more = replica.key && untouched && HasSeenMore(replica.key->record);
    const bool can_vouch = replica.key && CanVouch(*replica.key);
    if (!Apply(replica, rules::Merge{shared}) || !Apply(replica, rules::Repair{shared})) {
      return false;
    }
    replica.exposed = false;
    attempt.Require(!has_seen_more || etcd.generation >= kFirstLeap,
                    "a replica that has seen more notices a restore");
    attempt.Require(restored || !rules::IsLocked(*replica.key), "a key locks only after a restore");
    attempt.Require(!can_vouch || !rules::IsLocked(*replica.key),
                    "a replica with its own journal survives a restore");
    return true;
  }

  // Of the other slot's marks, since its own may never have reached etcd.
  bool HasSeenMore(const rules::Record& known) const {
    const size_t other = 1 - known.own_slot;
    const bool none_given_back = etcd.shares[kReserveShare].state == rules::Share::State::kReserve;
    return none_given_back && known.shares[other].mark > etcd.shares[other].mark;
  }

  // After a crash between an act's two writes, etcd knows of a share that the journal does not.
  bool CanVouch(const rules::Key& key) const {
    for (int i = 0; i < kShareCount; ++i) {
      if (rules::IsOwn(key.record, etcd.shares[i]) !=
          rules::IsOwn(key.record, key.record.shares[i])) {
        return false;
      }
    }
    return !disk_was_harmed && !rules::IsLocked(key);
  }

  bool Start(Replica& replica) {
    if (!replica.exists || replica.key) {
      return false;
    }
    replica.key = {replica.journal.value_or(rules::BlankRecord(etcd, replica.slot)),
                   rules::WitnessKind::kEtcd};
    if (!CatchUp(replica)) {
      replica.key.reset();
    }
    return true;
  }

  bool Reserve(Replica& replica, uint64_t leaves) {
    if (replica.key && replica.key->reservation.size() == 0 && CatchUp(replica)) {
      const bool able = !rules::WhyNotSign(*replica.key) && rules::UnusedLeaf(*replica.key, 0);
      attempt.Require(Apply(replica, rules::Reserve{leaves}) || !able || attempt.fault_happened,
                      "a key with leaves left signs");
    }
    return true;
  }

  bool Sign(Replica& replica, uint64_t leaves) {
    Reserve(replica, leaves);
    if (const auto leaf = replica.key ? rules::TakeLeaf(*replica.key) : std::nullopt) {
      Release(*leaf);
    }
    return true;
  }

  bool ReserveAhead(Replica& replica) {
    if (!replica.key || replica.key->reservation.size() == 0) {
      return Reserve(replica, 1);
    }
    if (CatchUp(replica)) {
      Apply(replica, rules::Extend{1});
    }
    return true;
  }

  // After a time-out, it goes on running.
  bool Stop(Replica& replica) {
    if (!replica.key || replica.key->reservation.size() == 0 || !Spend(budget.stops)) {
      return false;
    }
    if (CatchUp(replica) && Apply(replica, rules::GiveBack())) {
      replica.key.reset();
    }
    return true;
  }

  bool OpenReserve(Replica& replica) {
    if (!replica.key || !Spend(budget.openings)) {
      return false;
    }
    if (CatchUp(replica)) {
      const bool opened = rules::IsLocked(*replica.key)
                              ? Apply(replica, rules::Recover{kReserveShare})
                              : Apply(replica, rules::OpenShare{kReserveShare});
      attempt.Require(attempt.fault_happened || (opened && !rules::IsLocked(*replica.key)),
                      "a reserve share is a way out");
    }
    return true;
  }

  // docs/cluster.md does not promise to survive the loss of a slot's marks in both places at once.
  bool ReplaceJournal(Replica& replica, std::optional<rules::Record> journal, bool copied) {
    if (journal && copied) {
      rules::DoubtOwnShares(*journal);
    }
    replica.journal = journal;
    replica.key.reset();
    disk_was_harmed = true;
    // The cluster notices all the same, if another replica has seen the restore first.
    const bool noticed = etcd.generation >= kFirstLeap && (copied || !journal);
    return (!std::exchange(replica.exposed, true) || noticed) && Spend(budget.disk_faults);
  }

  bool RestoreEtcd() {
    const bool allowed = snapshot && std::ranges::none_of(replicas, &Replica::exposed);
    etcd = snapshot.value_or(etcd);
    snapshot.reset();
    restored = untouched = replicas[0].exposed = replicas[1].exposed = true;
    return allowed && Spend(budget.restores);
  }
};

std::vector<Action<EtcdWorld>> EtcdActions() {
  std::vector<Action<EtcdWorld>> actions;
  const auto add_at = [&](size_t n, const std::string& name,
                          const std::function<bool(EtcdWorld&, Replica&)>& run) {
    const std::string at = std::array{"slot 0: ", "slot 1: ", "slot 0's twin: "}.at(n);
    actions.push_back({at + name, [=](EtcdWorld& world) {
                         const bool happens = run(world, world.replicas[n]);
                         world.Tidy();
                         return happens;
                       }});
  };
  for (size_t n = 0; n < 3; ++n) {
    add_at(n, "start", &EtcdWorld::Start);
    add_at(n, "follow etcd",
           [](auto& world, Replica& replica) { return world.CatchUp(replica) || true; });
    add_at(n, "sign, reserving 1",
           [](auto& world, Replica& replica) { return world.Sign(replica, 1); });
    add_at(n, "recover, or open the reserve", &EtcdWorld::OpenReserve);
  }
  add_at(0, "sign, reserving 2",
         [](auto& world, Replica& replica) { return world.Sign(replica, 2); });
  add_at(0, "reserve 1, or 1 more", &EtcdWorld::ReserveAhead);
  add_at(0, "crash", [](EtcdWorld& world, Replica& replica) {
    return world.budget.crashes && std::exchange(replica.key, {});
  });
  add_at(0, "reserve 1 beside the twin", [](EtcdWorld& world, Replica& replica) {
    return world.replicas[2].exists && world.Reserve(replica, 1);
  });
  add_at(0, "stop", &EtcdWorld::Stop);
  add_at(0, "back up", [](EtcdWorld& world, Replica& replica) {
    return world.budget.disk_faults > 0 && !std::exchange(world.backup, replica.journal);
  });
  add_at(0, "lose the disk",
         [](auto& world, Replica& replica) { return world.ReplaceJournal(replica, {}, true); });
  for (const bool copied : {true, false}) {
    add_at(0, copied ? "restore the backup" : "roll the disk back",
           [=](EtcdWorld& world, Replica& replica) {
             return world.backup &&
                    world.ReplaceJournal(replica, std::exchange(world.backup, {}), copied);
           });
  }
  add_at(2, "appear", [](EtcdWorld& world, Replica& twin) {
    return (twin.exists = true) && Spend(world.budget.twins);
  });
  actions.push_back({"take a snapshot of etcd", [](EtcdWorld& world) {
                       return world.budget.restores > 0 &&
                              !std::exchange(world.snapshot, world.etcd);
                     }});
  actions.push_back({"restore etcd", &EtcdWorld::RestoreEtcd});
  return actions;
}

Exploration Cluster(const std::string& name, const EtcdBudget& budget) {
  return {name, [=](bool invariants) {
            EtcdWorld world;
            world.invariants = invariants;
            world.budget = budget;
            world.replicas[0].key = {{kShareSize, rules::DealShares(kShareCount, 1, 2)},
                                     rules::WitnessKind::kEtcd};
            world.Apply(world.replicas[0], rules::Create());
            world.Start(world.replicas[1]);
            return Explore(world, EtcdActions());
          }};
}

}  // namespace

// A restored etcd and two processes in one slot are not survived together.
std::vector<Exploration> EtcdExplorations() {
  return {Cluster("time-outs", {.stops = 1, .time_outs = 1, .openings = 1}),
          Cluster("lost disks", {.stops = 1, .disk_faults = 1, .time_outs = 1}),
          Cluster("two processes in one slot", {.stops = 1, .twins = 1}),
          Cluster("a restored etcd", {.restores = 1, .openings = 1, .crashes = false}),
          Cluster("a restored etcd and a lost disk", {.disk_faults = 1, .restores = 1})};
}

}  // namespace leafsign::checker
