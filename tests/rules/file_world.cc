// Two stores with file witnesses and no anchors. The first has made the key, and may give shares to
// the second.
#include <array>

#include "tests/rules/worlds.h"

namespace leafsign::checker {
namespace {

using rules::WitnessKind;

// The store's own witness file. Identities are numbered in their order.
struct StoreFile {
  bool authentic = true;
  int identity = 0;
  rules::ShareSet arrivals = 0;
  bool rollback_pending = false;
};

struct WitnessDirectory {
  std::optional<rules::Record> key;
  bool key_is_authentic = false;
  StoreFile store;
};

struct Disk {
  std::optional<rules::Record> journal;
  WitnessDirectory witness;

  std::string Print() const {
    const StoreFile& file = witness.store;
    return Fingerprint(journal, witness.key, witness.key_is_authentic, file.authentic,
                       file.identity, file.arrivals, file.rollback_pending)
        .text;
  }
};

struct Site {
  Disk disk;
  bool running = false;
  std::optional<rules::Key> key;
  std::optional<Disk> saved;  // A backup, a copy or a snapshot, by how it is put back.
  std::optional<WitnessDirectory> unmounted;
  bool harmed = false;  // It has lost or rolled back its witness, so it may lock.

  std::string Print() const {
    return Fingerprint(disk.Print(), running, key, saved ? saved->Print() : "", harmed,
                       unmounted ? Disk{{}, *unmounted}.Print() : "")
        .text;
  }
};

// How many times each thing may still happen.
struct Budget {
  int saves = 0, restores = 0, witness_faults = 0, rollbacks = 0, transfers = 0, switches = 0;
  bool remounts = false;
};

struct FileWorld : Common {
  static constexpr std::array kFaults = {Fault::kCrash};

  std::array<Site, 2> sites;
  Budget budget;
  std::optional<rules::Record> bundle;
  int bundle_recipient = 0;
  // The operator's written record: whether the reserve share has been opened or given away there.
  std::array<bool, 2> reserve_named = {};
  bool must_refuse = false;  // The first store has said that the key is disabled.
  int identities = 0;
  // The first store's last receipt. After a rollback, its client calls before any other.
  std::optional<uint64_t> receipt_leaf;
  int receipt_identity = 0;
  bool receipt_due = false;

  std::string Fingerprint() const {
    return checker::Fingerprint(released, sites[0].Print(), sites[1].Print(), budget.saves,
                                budget.restores, budget.witness_faults, budget.rollbacks,
                                budget.transfers, budget.switches, bundle, bundle_recipient,
                                reserve_named[0], reserve_named[1], must_refuse, identities,
                                receipt_leaf, receipt_identity, receipt_due)
        .text;
  }

  static bool Kill(Site& site) {
    site.key.reset();
    return std::exchange(site.running, false);
  }

  // False if the process dies before the write.
  bool MayWrite(Site& site) {
    if (site.running && attempt.Meets({Fault::kCrash})) {
      Kill(site);
    }
    return site.running;
  }

  bool Apply(Site& site, const rules::Event& event) {
    const auto transition = site.key ? Plan(*site.key, event) : std::nullopt;
    if (!transition) {
      return false;
    }
    for (const rules::Write& write : transition->writes) {
      if (!MayWrite(site)) {
        return false;
      }
      const bool to_witness = write.to == rules::Write::To::kWitness;
      (to_witness ? site.disk.witness.key : site.disk.journal) = write.record;
      site.disk.witness.key_is_authentic |= to_witness;
    }
    site.key = transition->after;
    return true;
  }

  bool Renew(Site& site, bool rollback_pending) {
    StoreFile& file = site.disk.witness.store;
    if (MayWrite(site)) {
      file = {true, ++identities, 0, rollback_pending};
    }
    return site.running;
  }

  void Lock(Site& site) {
    Renew(site, /*rollback_pending=*/true);
    if (site.key && !rules::WhyUnavailable(*site.key)) {
      Apply(site, rules::RolledBack());
    }
    if (MayWrite(site)) {
      site.disk.witness.store.rollback_pending = false;
    }
  }

  bool Start(Site& site) {
    if (std::exchange(site.running, true)) {
      return false;
    }
    const auto& [journal, witness] = site.disk;
    if (journal || witness.key) {
      site.key = rules::Key{journal ? *journal : *witness.key, witness.key_is_authentic
                                                                   ? WitnessKind::kAuthenticFile
                                                                   : WitnessKind::kNoAuthenticFile};
      Apply(site, rules::Start{witness.key, journal.has_value()});
    }
    if (site.running && witness.store.rollback_pending) {
      // Each would make one more identity, without end.
      attempt.faulty_write = attempt.faulty_write > attempt.writes ? -1 : attempt.faulty_write;
      Lock(site);
    }
    attempt.Require(!site.key || site.harmed || !rules::IsLocked(*site.key),
                    "a key locks only if its witness was lost or rolled back");
    attempt.Require(!site.running || site.harmed || site.key || &site != sites.data(),
                    "no key is lost");
    return true;
  }

  bool ShowReceipt(Site& site) {
    if (!site.key || !receipt_leaf) {
      return false;
    }
    const StoreFile& file = site.disk.witness.store;
    const bool should_know =
        receipt_identity == file.identity || (receipt_identity > file.identity && file.authentic);
    const rules::Proof proof = rules::JudgeReceipt(&*site.key, *receipt_leaf, should_know);
    attempt.Require(proof == rules::Proof::kNothing || receipt_due,
                    "an honest receipt proves nothing");
    if (proof == rules::Proof::kRollback) {
      Lock(site);
    }
    if (proof != rules::Proof::kNothing) {
      Apply(site, rules::CloseShares{1U << *receipt_leaf / kShareSize});
    }
    receipt_due = receipt_due && !site.running;
    return true;
  }

  bool Sign(Site& site, uint64_t leaves) {
    if (!site.key) {
      return false;
    }
    const bool able = !rules::WhyNotSign(*site.key) && rules::UnusedLeaf(*site.key, 0);
    if (site.key->reservation.size() == 0) {
      Apply(site, rules::Reserve{leaves});
    }
    const std::optional<uint64_t> leaf = site.key ? rules::TakeLeaf(*site.key) : std::nullopt;
    attempt.Require(leaf || !able || !site.running, "a key with leaves left signs");
    if (leaf) {
      Release(*leaf);
    }
    if (leaf && &site == sites.data()) {
      attempt.Require(!must_refuse, "a disabled key does not sign");
      receipt_leaf = budget.rollbacks > 0 ? leaf : std::nullopt;
      receipt_identity = receipt_leaf ? site.disk.witness.store.identity : 0;
    }
    return true;
  }

  bool ReserveAhead(Site& site) {
    if (!site.key) {
      return false;
    }
    const bool holds = site.key->reservation.size() > 0;
    Apply(site, holds ? rules::Event(rules::Extend{1}) : rules::Reserve{1});
    return true;
  }

  bool Stop(Site& site) {
    if (!site.key || site.key->reservation.size() == 0) {
      return false;
    }
    const uint64_t next = site.key->reservation.next;
    attempt.Require(!Apply(site, rules::GiveBack()) || rules::UnusedLeaf(*site.key, 0) <= next,
                    "a clean stop burns no leaf");
    Kill(site);
    return true;
  }

  bool Offers(const Site& site) const {
    return site.key && !site.key->record.deleted && !reserve_named[&site - sites.data()] &&
           !rules::ReserveShares(rules::DistrustedRecord(*site.key)).empty();
  }

  bool OpenReserve(Site& site) {
    if (!Offers(site)) {
      return false;
    }
    reserve_named[&site - sites.data()] = true;
    const bool locked = rules::IsLocked(*site.key);
    if (locked && !site.disk.witness.store.authentic) {
      Renew(site, /*rollback_pending=*/false);
    }
    const bool opened = locked ? Apply(site, rules::Recover{kReserveShare})
                               : Apply(site, rules::OpenShare{kReserveShare});
    attempt.Require(
        !site.running || (opened && !rules::IsLocked(*site.key) && rules::UnusedLeaf(*site.key, 0)),
        "a reserve share is a way out");
    return true;
  }

  bool Switch(Site& site, bool disabled) {
    must_refuse = false;
    must_refuse =
        site.key && Spend(budget.switches) && Apply(site, rules::Switch{disabled}) && disabled;
    return budget.switches >= 0 && (site.key || attempt.fault_happened);
  }

  bool Transfer(int share) {
    Site& site = sites[0];
    const StoreFile& destination = sites[1].disk.witness.store;
    const std::string recipient = std::to_string(destination.identity);
    if (!site.key || !destination.authentic || !Spend(budget.transfers)) {
      return false;
    }
    const rules::Share& leaving = site.key->record.shares[share];
    if (leaving.state == rules::Share::State::kReserve && std::exchange(reserve_named[0], true)) {
      return false;
    }
    if (Apply(site, rules::Depart{{share}, recipient})) {
      bundle = rules::AsSent(site.key->record, {share}, recipient, "first");
      bundle_recipient = destination.identity;
    }
    return true;
  }

  bool Import() {
    Site& site = sites[1];
    StoreFile& file = site.disk.witness.store;
    if (!site.running || !bundle || !file.authentic || file.identity != bundle_recipient) {
      return false;
    }
    const bool is_new = !site.key;
    if (is_new) {
      site.key = rules::Key{rules::BlankRecord(*bundle, 0)};
      rules::NoteArriving(site.key->record, *bundle, file.arrivals);
    }
    if (Apply(site, is_new ? rules::Event(rules::Create())
                           : rules::BeginImport{*bundle, file.arrivals}) &&
        MayWrite(site)) {
      file.arrivals |= rules::SetOf(rules::SharesIn(*bundle));
      Apply(site, rules::FinishImport{*bundle, file.arrivals, 1});
    }
    for (const int share : rules::SharesIn(*bundle)) {
      attempt.Require(!site.key || site.harmed ||
                          site.key->record.shares[share].state >= rules::Share::State::kReserve,
                      "an import strands no share");
    }
    return true;
  }

  // Drops what can no longer be put back, so that states that differ only in that are one.
  void Tidy() {
    for (Site& site : sites) {
      if (site.saved && budget.rollbacks == 0) {
        site.saved->journal = budget.restores > 0 ? site.saved->journal : std::nullopt;
        site.saved->witness = budget.witness_faults > 0 ? site.saved->witness : WitnessDirectory();
      }
    }
  }

  static bool SaysDisabled(const std::optional<rules::Record>& record) {
    return record && record->disabled;
  }

  bool Remount(Site& site) {
    Kill(site);
    site.disk.witness = site.unmounted.value_or(WitnessDirectory());
    must_refuse = must_refuse && SaysDisabled(site.disk.journal);
    return std::exchange(site.unmounted, {}).has_value();
  }

  // These take effect while the process is dead.
  bool RestoreJournal(Site& site) {
    Kill(site);
    site.disk.journal = site.saved.value_or(Disk()).journal;
    must_refuse = must_refuse && (!site.harmed || SaysDisabled(site.disk.witness.key));
    return site.saved && Spend(budget.restores);
  }

  bool HarmWitness(Site& site, const WitnessDirectory& witness, bool store_file_is_authentic) {
    Kill(site);
    site.unmounted = budget.remounts ? std::optional(site.disk.witness) : std::nullopt;
    site.disk.witness = witness;
    site.disk.witness.key_is_authentic = false;
    site.disk.witness.store.authentic = store_file_is_authentic;
    site.harmed = true;
    must_refuse = must_refuse && (SaysDisabled(site.disk.journal) || SaysDisabled(witness.key));
    return Spend(budget.witness_faults);
  }

  bool RollBack(Site& site) {
    Kill(site);
    site.disk = site.saved.value_or(Disk());
    site.harmed = true;
    receipt_due = receipt_leaf.has_value();
    must_refuse = false;
    return site.saved && Spend(budget.rollbacks);
  }
};

std::vector<Action<FileWorld>> ActionsAt(size_t n, bool with_faults) {
  const std::string at = n == 0 ? "A: " : "B: ";
  std::vector<Action<FileWorld>> actions;
  const auto add = [&](const std::string& name, const std::function<bool(FileWorld&, Site&)>& run,
                       bool before_receipt = false) {
    actions.push_back({at + name, [=](FileWorld& world) {
                         const bool happens =
                             (before_receipt || !world.receipt_due) && run(world, world.sites[n]);
                         world.Tidy();
                         return happens;
                       }});
  };
  add("start", &FileWorld::Start, /*before_receipt=*/true);
  add("sign, reserving 1", [](auto& world, Site& site) { return world.Sign(site, 1); });
  add("recover, or open the reserve", &FileWorld::OpenReserve);
  if (with_faults) {
    add("sign, reserving 2", [](auto& world, Site& site) { return world.Sign(site, 2); });
    add("reserve 1, or 1 more", &FileWorld::ReserveAhead);
    add("crash", [](FileWorld&, Site& site) { return FileWorld::Kill(site); });
    add("stop", &FileWorld::Stop);
    add("save the disk", [](FileWorld& world, Site& site) {
      site.saved = site.disk;
      return Spend(world.budget.saves);
    });
    add("restore the saved journal", &FileWorld::RestoreJournal);
    add("mount a copy of the saved witness", [](FileWorld& world, Site& site) {
      return site.saved && world.HarmWitness(site, site.saved->witness, false);
    });
    add("mount the original witness again", &FileWorld::Remount);
    add("lose the key's witness file", [](FileWorld& world, Site& site) {
      const StoreFile file = site.disk.witness.store;
      return world.HarmWitness(site, {std::nullopt, false, file}, file.authentic);
    });
  }
  if (n == 1) {
    add("import", [](FileWorld& world, Site&) { return world.Import(); });
    return actions;
  }
  add("roll back to the saved disk", &FileWorld::RollBack);
  add("show the last receipt", &FileWorld::ShowReceipt, /*before_receipt=*/true);
  for (const bool disabled : {true, false}) {
    add(disabled ? "disable" : "enable",
        [=](auto& world, Site& site) { return world.Switch(site, disabled); });
  }
  for (const int share : {0, kReserveShare}) {
    add("transfer share " + std::to_string(share),
        [=](auto& world, Site&) { return world.Transfer(share); });
  }
  return actions;
}

Exploration Files(const std::string& name, const Budget& budget, size_t faulty_site = 0) {
  return {name, [=](bool invariants) {
            FileWorld world;
            world.invariants = invariants;
            world.budget = budget;
            Site& first = world.sites[0];
            first.running = true;
            first.key = rules::Key{{kShareSize, rules::DealShares(kShareCount, 1, 1)}};
            world.Apply(first, rules::Create());
            std::vector<Action<FileWorld>> actions = ActionsAt(0, faulty_site == 0);
            if (budget.transfers > 0) {
              std::ranges::move(ActionsAt(1, faulty_site == 1), std::back_inserter(actions));
            }
            return Explore(world, actions);
          }};
}

}  // namespace

// A rollback is caught only by a receipt, and a transfer leaves none. So no world has both.
std::vector<Exploration> FileExplorations() {
  const Budget copies = {.saves = 1, .restores = 1, .witness_faults = 1};
  const Budget transfers = {.saves = 1, .restores = 1, .witness_faults = 1, .transfers = 1};
  return {Files("backups and copies", copies),
          Files("disabling", {.saves = 1, .restores = 1, .witness_faults = 1, .switches = 1}),
          Files("a wrong volume",
                {.saves = 2, .restores = 1, .witness_faults = 1, .switches = 1, .remounts = true}),
          Files("rollbacks", {.saves = 1, .restores = 1, .rollbacks = 2}),
          Files("transfers written twice", {.transfers = 2}),
          Files("transfers, with faults at the source", transfers, 0),
          Files("transfers, with faults at the destination", transfers, 1)};
}

}  // namespace leafsign::checker
