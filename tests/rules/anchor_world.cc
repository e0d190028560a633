// One store with an anchor, perhaps a clone of it, and two machines. Two of the key's three shares
// are in reserve.
#include <array>
#include <bit>

#include "server/state/rules/anchor.h"
#include "tests/rules/worlds.h"

namespace leafsign::checker {
namespace {

using rules::Step;
using rules::Verdict;

struct Volume {
  rules::Record journal;
  rules::Record witness;
  Step step;
  rules::ShareSet taken_later = 0;  // By any key in any copy, since this one was last current.
};

struct Daemon {
  std::optional<Volume> disk;
  size_t machine = 0;
  std::optional<rules::Key> key;  // While it runs, as are the next three.
  Step step;
  std::optional<Step> seen;
  Verdict verdict = Verdict::kUnknown;
};

// How many times each thing may still happen.
struct AnchorBudget {
  int crashes = 0, saves = 0, rollbacks = 0, clones = 0, reboots = 0, moves = 0;
  int anchor_restores = 0, transfers = 0, openings = 0, other_acts = 0, recoveries = 0, resumes = 0;
};

struct AnchorWorld : Common {
  static constexpr std::array kFaults = {Fault::kCrash};

  std::array<Daemon, 2> daemons;
  std::array<std::optional<Step>, 2> anchors;
  std::array<std::optional<Volume>, 2> snapshots;
  std::optional<Step> old_anchor;
  AnchorBudget budget;
  uint64_t tokens = 0;
  int newest = 0;             // The daemon whose disk that is, or -1.
  rules::ShareSet taken = 0;  // The operator's written record, for this key.
  rules::ShareSet sent = 0;   // The shares whose bundle has left.
  bool may_lock = false;      // A disk has been rolled back, cloned or distrusted.
  bool may_pause = false;     // An anchor has been lost, left or restored.

  // Tokens are numbered as they come up, so that states that differ only in them are one.
  std::string Fingerprint() const {
    std::vector<uint64_t> names = {0};
    const auto name = [&](uint64_t token) {
      const auto number = static_cast<size_t>(std::ranges::find(names, token) - names.begin());
      names.push_back(token);
      return number;
    };
    std::string text;
    const auto add = [&](const auto&... parts) { text += checker::Fingerprint(parts...).text; };
    const auto add_step = [&](const std::optional<Step>& step) {
      add(step ? step->count + 1 : 0);
      if (step) {
        add(step->confirmed_count, step->overtaken_at, step->taken_at[1], step->taken_at[2]);
        std::ranges::for_each(std::array{step->token, step->previous_token, step->history},
                              [&](uint64_t token) { add(name(token)); });
      }
    };
    const auto add_disk = [&](const std::optional<Volume>& disk) {
      add_step(disk ? std::optional(disk->step) : std::nullopt);
      disk ? add(disk->journal, disk->witness, disk->taken_later) : void();
    };
    for (const Daemon& daemon : daemons) {
      add_disk(daemon.disk);
      add(daemon.machine, daemon.key);
      if (daemon.key) {
        add_step(daemon.step);
        add_step(daemon.seen);
        add(static_cast<uint64_t>(daemon.verdict));
      }
    }
    std::ranges::for_each(anchors, add_step);
    add_step(budget.anchor_restores > 0 ? old_anchor : std::nullopt);
    for (const std::optional<Volume>& snapshot : snapshots) {
      add_disk(budget.rollbacks > 0 ? snapshot : std::nullopt);
    }
    add(released, newest + 1, taken, sent, may_lock, may_pause, budget.crashes, budget.saves,
        budget.rollbacks, budget.clones, budget.reboots, budget.moves, budget.anchor_restores,
        budget.transfers, budget.openings, budget.other_acts, budget.recoveries, budget.resumes);
    return text;
  }

  // False if the process dies before the write. A swap that times out comes to the same.
  bool MayWrite(Daemon& daemon) {
    if (daemon.key && budget.crashes > 0 && attempt.Meets({Fault::kCrash})) {
      budget.crashes -= 1;
      daemon.key.reset();
    }
    return daemon.key.has_value();
  }

  // A conflict ends the process, as the fuse does.
  bool Swap(Daemon& daemon, const Step& step) {
    std::optional<Step>& anchor = anchors[daemon.machine];
    if (!MayWrite(daemon) || anchor.value_or(Step()).token != daemon.seen.value_or(Step()).token) {
      daemon.key.reset();
      return false;
    }
    daemon.seen = anchor = step;
    daemon.step = rules::Confirmed(step);
    daemon.verdict = Verdict::kCurrent;
    newest = static_cast<int>(&daemon - daemons.data());
    return true;
  }

  void NoteTaken(rules::ShareSet shares) {
    for (auto* disk : {&daemons[0].disk, &daemons[1].disk, snapshots.data(), &snapshots[1]}) {
      if (*disk) {
        (*disk)->taken_later |= shares;
      }
    }
  }

  bool Apply(Daemon& daemon, const rules::Event& event) {
    const bool current = daemon.verdict == Verdict::kCurrent;
    const auto transition = daemon.key ? Plan(*daemon.key, event, current) : std::nullopt;
    if (!transition) {
      return false;
    }
    const Step step =
        current ? rules::NextStep(daemon.step, ++tokens, transition->taken) : daemon.step;
    bool steps = false;
    for (const rules::Write& write : transition->writes) {
      if (!MayWrite(daemon)) {
        return false;
      }
      if (write.to == rules::Write::To::kJournal) {
        daemon.disk->journal = write.record;
        continue;
      }
      const rules::ShareSet gone = Reserve(daemon.disk->witness) & ~Reserve(write.record);
      taken |= gone;
      NoteTaken(gone);
      daemon.disk->witness = write.record;
      daemon.disk->step = step;
      steps = current;
    }
    daemon.key = transition->after;
    return !steps || Swap(daemon, step);
  }

  static rules::ShareSet Reserve(const rules::Record& record) {
    return rules::SetOf(rules::ReserveShares(record));
  }

  void Consult(Daemon& daemon) {
    if (daemon.verdict == Verdict::kCurrent) {
      return;
    }
    daemon.seen = anchors[daemon.machine];
    daemon.verdict = rules::Judge(daemon.step, daemon.seen, /*whole=*/true);
    attempt.Require(daemon.verdict != Verdict::kUnknown || may_pause,
                    "a store pauses only if its anchor was lost");
    attempt.Require(daemon.verdict != Verdict::kBehind || may_lock,
                    "a store locks only if it was rolled back or cloned");
    if (daemon.verdict == Verdict::kCurrent) {
      daemon.step = rules::Confirmed(daemon.step);
    } else if (daemon.verdict == Verdict::kInterrupted) {
      Swap(daemon, daemon.step);
    } else if (daemon.verdict == Verdict::kBehind) {
      if (daemon.step.overtaken_at == 0 && MayWrite(daemon)) {
        daemon.disk->step.overtaken_at = daemon.step.overtaken_at =
            daemon.seen.value_or(Step()).count;
      }
      Lock(daemon);
    }
  }

  void Lock(Daemon& daemon) {
    if (daemon.key && !rules::IsLocked(*daemon.key)) {
      Apply(daemon, rules::RolledBack());
    }
  }

  bool Start(Daemon& daemon) {
    if (!daemon.disk || daemon.key) {
      return false;
    }
    daemon.key = {daemon.disk->journal, rules::WitnessKind::kAuthenticFile};
    daemon.step = daemon.disk->step;
    daemon.verdict = Verdict::kUnknown;
    if (Apply(daemon, rules::Start{daemon.disk->witness, true})) {
      Consult(daemon);
    }
    return true;
  }

  bool Sign(Daemon& daemon) {
    if (daemon.key && Apply(daemon, rules::Reserve{1})) {
      Release(rules::TakeLeaf(*daemon.key).value_or(0));
    }
    return true;
  }

  bool TakeOver(Daemon& daemon, uint64_t history, rules::ShareSet used) {
    Step step = rules::TakeOver(daemon.step, daemon.seen, ++tokens, used);
    step.history = history;
    if (MayWrite(daemon)) {
      daemon.disk->step = step;
    }
    return Swap(daemon, step);
  }

  // The operator resumes only the newest disk, or one that has been told that it is not.
  bool Resume(Daemon& daemon) {
    if (!daemon.key || daemon.verdict != Verdict::kUnknown ||
        (&daemon - daemons.data() != newest && daemon.step.overtaken_at == 0)) {
      return false;
    }
    Consult(daemon);
    if (daemon.key && daemon.verdict == Verdict::kUnknown) {
      TakeOver(daemon, daemon.step.history, 0);
    }
    return Spend(budget.resumes);
  }

  // With `by_name`, it is `key recover`, with a share that the operator knows to be unused.
  bool Recover(Daemon& daemon, bool by_name) {
    if (!daemon.key || (daemon.verdict == Verdict::kCurrent && !rules::IsLocked(*daemon.key))) {
      return false;
    }
    Consult(daemon);
    may_lock = true;
    Lock(daemon);
    if (!daemon.key) {
      return Spend(budget.recoveries);
    }
    const bool listed = rules::ListsAllTaken(daemon.step, daemon.seen, daemon.verdict);
    attempt.Require(listed || may_pause, "an anchor that was never lost knows the used shares");
    const rules::ShareSet seen = rules::TakenSince(daemon.step, daemon.seen);
    const rules::ShareSet used = seen | (listed || by_name ? 0 : taken);
    const rules::ShareSet reserve = Reserve(daemon.key->record);
    const rules::ShareSet left = reserve & ~used & ~(by_name ? taken : 0);
    attempt.Require(!listed || (reserve & seen & ~daemon.disk->taken_later) == 0,
                    "a recovery spares the shares that no later copy took");
    const bool opened =
        ((reserve & used) == 0 || Apply(daemon, rules::CloseShares{reserve & used})) &&
        TakeOver(daemon,
                 listed    ? daemon.step.history
                 : by_name ? 0
                           : ++tokens,
                 used) &&
        Apply(daemon,
              rules::Recover{left != 0 ? std::optional(std::countr_zero(left)) : std::nullopt});
    attempt.Require(!daemon.key || (opened && !rules::IsLocked(*daemon.key) &&
                                    (left == 0 || rules::UnusedLeaf(*daemon.key, 0))),
                    "a recovery is a way out");
    return Spend(budget.recoveries) && (left != 0 || !by_name);
  }

  // The destination uses all that it gets, and takes each share only once.
  bool Transfer(Daemon& daemon, int share) {
    if (!daemon.key || rules::Has(taken & Reserve(daemon.key->record), share)) {
      return false;
    }
    if (Apply(daemon, rules::Depart{{share}, "B"})) {
      const rules::Record bundle = rules::AsSent(daemon.key->record, {share}, "B", "A");
      if (!rules::SharesIn(bundle).empty() && !rules::Has(sent, share)) {
        sent |= 1U << share;
        for (uint64_t leaf = bundle.shares[share].mark; leaf < kShareSize; ++leaf) {
          Release(share * kShareSize + leaf);
        }
      }
    }
    return Spend(budget.transfers);
  }

  bool OpenReserve(Daemon& daemon) {
    return daemon.key && !rules::Has(taken, 1) && Spend(budget.openings) &&
           (Apply(daemon, rules::OpenShare{1}) || !daemon.key);
  }

  // Another key of the store, of which only its step matters here.
  bool ActOnOtherKey(Daemon& daemon, const rules::Event& event, rules::ShareSet uses) {
    const rules::Key other = {{.share_size = kShareSize,
                               .shares = rules::DealShares(kShareCount, 2, 1),
                               .disabled = true},
                              rules::WitnessKind::kAuthenticFile};
    const auto transition = Plan(other, event, daemon.verdict == Verdict::kCurrent);
    if (!daemon.key || daemon.verdict != Verdict::kCurrent || !transition) {
      return false;
    }
    NoteTaken(uses);
    daemon.disk->step = rules::NextStep(daemon.step, ++tokens, transition->taken);
    Swap(daemon, daemon.disk->step);
    return Spend(budget.other_acts);
  }

  // A disk that is at rest has nothing left to learn, since a stop writes its last step again.
  bool Stop(Daemon& daemon) {
    if (daemon.key && daemon.verdict == Verdict::kCurrent && &daemon - daemons.data() == newest) {
      daemon.disk->step = daemon.step;
      daemon.disk->taken_later &= daemons[1].disk ? ~0U : 0;  // A clone may yet swap a step in.
    }
    return std::exchange(daemon.key, {}).has_value();
  }

  bool RollBack(Daemon& daemon, const std::optional<Volume>& snapshot) {
    daemon = {.disk = snapshot, .machine = daemon.machine, .key = {}, .step = {}, .seen = {}};
    newest = &daemon - daemons.data() == newest ? -1 : newest;
    may_lock = true;
    return snapshot.has_value();
  }

  // docs/security.md makes no promise for an anchor that goes back as far as a disk does.
  bool RestoreAnchor() {
    const auto far_ahead = [&](const std::optional<Volume>& disk) {
      return !disk || disk->step.count > old_anchor->count + 1;
    };
    anchors[0] = old_anchor;
    may_pause = true;
    return old_anchor && far_ahead(daemons[0].disk) && std::ranges::all_of(snapshots, far_ahead) &&
           Spend(budget.anchor_restores);
  }
};

std::vector<Action<AnchorWorld>> AnchorActions() {
  std::vector<Action<AnchorWorld>> actions;
  for (const size_t n : {0, 1}) {
    const auto add = [&](const std::string& name,
                         const std::function<bool(AnchorWorld&, Daemon&)>& run) {
      actions.push_back({(n == 0 ? "" : "the clone: ") + name, [=](AnchorWorld& world) {
                           return world.daemons[n].disk && run(world, world.daemons[n]);
                         }});
    };
    add("start", &AnchorWorld::Start);
    add("stop", &AnchorWorld::Stop);
    add("sign", &AnchorWorld::Sign);
    add("resume", &AnchorWorld::Resume);
    add("open share 1", &AnchorWorld::OpenReserve);
    add("recover", [](auto& world, Daemon& daemon) { return world.Recover(daemon, false); });
    add("key recover", [](auto& world, Daemon& daemon) { return world.Recover(daemon, true); });
    for (const int share : {0, 1}) {
      add("transfer share " + std::to_string(share),
          [=](auto& world, Daemon& daemon) { return world.Transfer(daemon, share); });
    }
    if (n == 1) {
      continue;
    }
    add("open another key's share 1", [](auto& world, Daemon& daemon) {
      return world.ActOnOtherKey(daemon, rules::OpenShare{1}, 0b010);
    });
    add("delete another key", [](auto& world, Daemon& daemon) {
      return world.ActOnOtherKey(daemon, rules::Delete(), 0);
    });
    add("take a snapshot", [](AnchorWorld& world, Daemon& daemon) {
      world.snapshots[world.snapshots[0] ? 1 : 0] = daemon.disk;
      return Spend(world.budget.saves);
    });
    for (const size_t number : {0, 1}) {
      add("roll back to snapshot " + std::to_string(number + 1), [=](auto& world, Daemon& daemon) {
        return world.RollBack(daemon, world.snapshots[number]) && Spend(world.budget.rollbacks);
      });
    }
    add("clone the disk", [](AnchorWorld& world, Daemon& daemon) {
      return world.RollBack(world.daemons[1], daemon.disk) && Spend(world.budget.clones);
    });
    add("move to the other machine", [](AnchorWorld& world, Daemon& daemon) {
      daemon.key.reset();
      daemon.machine = 1 - daemon.machine;
      world.may_pause = true;
      return Spend(world.budget.moves);
    });
  }
  actions.push_back({"reboot", [](AnchorWorld& world) {
                       world.daemons[0].key = world.daemons[1].key = {};
                       world.anchors[0].reset();
                       world.may_pause = true;
                       return Spend(world.budget.reboots);
                     }});
  actions.push_back({"put the first anchor back", &AnchorWorld::RestoreAnchor});
  return actions;
}

Exploration Anchored(const std::string& name, const AnchorBudget& budget) {
  return {name, [=](bool invariants) {
            AnchorWorld world;
            world.invariants = invariants;
            const rules::Record record = {kShareSize, rules::DealShares(kShareCount, 2, 1)};
            const Step first = {.count = 1, .token = 1, .confirmed_count = 1, .history = 2};
            world.tokens = 2;
            world.daemons[0].disk = {record, record, first};
            world.old_anchor = world.anchors[0] = first;
            world.budget = budget;
            return Explore(world, AnchorActions());
          }};
}

}  // namespace

std::vector<Exploration> AnchorExplorations() {
  return {Anchored("snapshots",
                   {.crashes = 1, .saves = 1, .rollbacks = 2, .transfers = 1, .recoveries = 2}),
          Anchored("snapshots and other keys",
                   {.saves = 1, .rollbacks = 1, .openings = 1, .other_acts = 2, .recoveries = 1}),
          Anchored("clones", {.crashes = 1, .clones = 1, .transfers = 2, .recoveries = 1}),
          Anchored("reboots", {.crashes = 1,
                               .saves = 1,
                               .rollbacks = 1,
                               .reboots = 1,
                               .openings = 1,
                               .recoveries = 1,
                               .resumes = 1}),
          Anchored("lost histories",
                   {.saves = 2, .rollbacks = 2, .reboots = 1, .openings = 1, .recoveries = 2}),
          Anchored("moves", {.crashes = 1, .moves = 2, .resumes = 3}),
          Anchored("a restored anchor", {.saves = 1,
                                         .rollbacks = 1,
                                         .anchor_restores = 1,
                                         .openings = 1,
                                         .recoveries = 1,
                                         .resumes = 1})};
}

}  // namespace leafsign::checker
