// Snapshots, clones and reboots of a store whose witness is files.
#include <filesystem>

#include "api/reasons.h"
#include "server/operations/maintenance.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

using Fate = FakeEtcd::Fate;
constexpr uint64_t kShareSize = 32;

class Anchors : public testing::Test {
 protected:
  Anchors() { Must(site_.Create("k", kOneTree)); }

  std::string Refusal(const std::string& name = "k") const {
    return ReasonOf(site_.Sign(name).status());
  }

  void RollBack(const Site& snapshot) {
    site_ = snapshot.Snapshot();
    Must(site_.Start());
  }

  void Reboot() {
    world_.anchor->Reboot();
    Must(site_.Start());
  }

  // Runs `act` with a kill at each of its writes in turn, and then `check` on the restarted store.
  void CrashInside(const std::function<Status()>& act, const std::function<void()>& check) {
    const Site before = site_.Snapshot();
    const SharedTable::Rows anchor = world_.anchor->table.rows;
    for (uint64_t step = 1; !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      world_.anchor->table.rows = anchor;
      RollBack(before);
      faulty_disk::FailAt(step, UINT64_MAX, EIO);
      const Status outcome = act();
      if (!faulty_disk::Heal()) {
        Must(outcome);
        return;
      }
      Must(site_.Start());
      check();
    }
  }

  World world_;
  Site site_{world_};
};

TEST_F(Anchors, OneSnapshotCanBeRestoredUntilTheReserveIsGone) {
  const Site snapshot = site_.Snapshot();
  site_.Leaf("k");
  for (uint64_t share = 24; share < kShares; ++share) {
    RollBack(snapshot);
    EXPECT_EQ(Refusal(), kKeyLocked);
    EXPECT_EQ(ReasonOf(site_.Resume()), kKeyLocked);
    Must(site_.RecoverAll());
    EXPECT_EQ(site_.Leaf("k"), share * kShareSize);
  }
  RollBack(snapshot);
  EXPECT_FALSE(Must(site_.RecoverAll()).recoveries(0).has_opened_share());
  EXPECT_EQ(Refusal(), kKeyExhausted);
  Must(site_.Create("new", kOneTree));
}

TEST_F(Anchors, ALockOutlastsTheAnchor) {
  const Site snapshot = site_.Snapshot();
  site_.Leaf("k");
  RollBack(snapshot);
  Reboot();
  EXPECT_EQ(ReasonOf(site_.Resume()), kKeyLocked);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
  site_.anchor = nullptr;
  Must(site_.Start());
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, AWitnessThatIsNotMountedCannotBeResumedAway) {
  const std::string original = std::exchange(site_.witness, world_.NewDirectory());
  Must(site_.Start());
  EXPECT_TRUE(Fails(site_.Resume(), Code::kFailedPrecondition, "mount the original"));
  site_.witness = original;
  Must(site_.Start());
  EXPECT_EQ(site_.Leaf("k"), 0);
}

TEST_F(Anchors, LosingTheStoresOwnFileLocksNothing) {
  Reboot();
  Must(site_.Resume());
  std::filesystem::remove(site_.witness + "/" + Hex(site_.store->keyring().id()) + ".store");
  Must(site_.Start());
  EXPECT_TRUE(Fails(RenewIdentity(*site_.store, site_.call), Code::kFailedPrecondition, "resume"));
  Must(site_.Resume());
  EXPECT_EQ(site_.Leaf("k"), 0);
}

TEST_F(Anchors, ARebootPausesAndLosesNothing) {
  Must(site_.Create("s", kStateless));
  const Site other(world_);
  const std::string elsewhere = other.Identity();
  const std::string identity = site_.Identity();
  site_.Leaf("k");
  Reboot();
  EXPECT_EQ(Refusal(), kStorePaused);
  EXPECT_EQ(site_.Key("k").state(), v1::KEY_STATE_PAUSED);
  EXPECT_EQ(ReasonOf(site_.OpenShare("k", 24)), kStorePaused);
  EXPECT_EQ(ReasonOf(site_.Transfer("k", {}, elsewhere).status()), kStorePaused);
  EXPECT_EQ(ReasonOf(site_.Create("new", kOneTree)), kStorePaused);
  EXPECT_EQ(site_.Identity(), "");
  EXPECT_TRUE(site_.Sign("s").ok());
  Must(SetDisabled(*site_.store, site_.call, "k", true));
  Must(SetDisabled(*site_.store, site_.call, "k", false));
  Must(site_.Start());
  Must(site_.Resume());
  EXPECT_EQ(site_.Entries().back().action(), "resume");
  EXPECT_EQ(site_.Leaf("k"), 1);
  EXPECT_EQ(site_.Identity(), identity);
}

TEST_F(Anchors, OfTwoRunningClonesOnlyOneSigns) {
  Site clone = site_.Snapshot();
  Must(clone.Start());
  EXPECT_EQ(clone.Leaf("k"), 0);
  EXPECT_TRUE(Fails(site_.Sign("k"), Code::kUnavailable, "anchor was changed"));
  Must(site_.Start());  // Both have now reached the same count.
  EXPECT_EQ(Refusal(), kKeyLocked);
}

TEST_F(Anchors, AnAnchorThatFailsIsNoVerdict) {
  FakeEtcd& table = world_.anchor->table;
  for (const Fate fate : {Fate::kLost, Fate::kDone, Fate::kDelayed}) {
    table.before_swap = [=] { return fate; };
    EXPECT_TRUE(absl::IsUnavailable(site_.Sign("k").status()));
    table.paused = true;
    EXPECT_TRUE(absl::IsUnavailable(site_.Start()));
    table.paused = false;
    table.before_swap = [&] { return table.DeliverDelayed(), Fate::kAnswered; };
    Must(site_.Start());
    EXPECT_TRUE(site_.Sign("k").ok());
  }
}

TEST_F(Anchors, WithoutAnAnchorTheOperatorMustNameTheUsedShares) {
  const Site snapshot = site_.Snapshot();
  Must(site_.OpenShare("k", 24));
  world_.anchor->Reboot();
  RollBack(snapshot);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
  EXPECT_EQ(Refusal(), kStorePaused);
  Must(site_.RecoverAll(std::vector{24}));
  const Site later = site_.Snapshot();
  EXPECT_EQ(site_.Leaf("k"), 25 * kShareSize);
  RollBack(later);
  Must(site_.RecoverAll());
  EXPECT_EQ(site_.Leaf("k"), 26 * kShareSize);
}

TEST_F(Anchors, AListDoesNotSpeakForASnapshotOfALostHistory) {
  const Site first = site_.Snapshot();
  for (int i = 0; i < 10; ++i) {
    Must(SetDisabled(*site_.store, site_.call, "k", false));
  }
  const Site second = site_.Snapshot();
  Must(site_.OpenShare("k", 24));
  world_.anchor->Reboot();
  RollBack(first);
  Must(site_.RecoverAll(std::vector{24}));
  for (int i = 0; i < 20; ++i) {
    Must(SetDisabled(*site_.store, site_.call, "k", false));
  }
  RollBack(second);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, AHistoryThatBeganWithoutAListNeverPicks) {
  Reboot();
  Must(site_.Recover("k", 25));
  const Site snapshot = site_.Snapshot();
  site_.Leaf("k");
  RollBack(snapshot);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, AnAnchorThatWentBackItselfIsNotTrusted) {
  const SharedTable::Rows old = world_.anchor->table.rows;
  site_.Leaf("k");
  site_.Leaf("k");
  const Site snapshot = site_.Snapshot();
  Must(site_.OpenShare("k", 24));
  world_.anchor->table.rows = old;
  RollBack(snapshot);
  EXPECT_EQ(Refusal(), kStorePaused);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, NorIsOneThatAReceiptHasCaughtOut) {
  const SharedTable::Rows old = world_.anchor->table.rows;
  const Site snapshot = site_.Snapshot();
  const std::string receipt = Must(site_.Sign("k")).receipt();
  world_.anchor->table.rows = old;
  RollBack(snapshot);
  EXPECT_EQ(ReasonOf(site_.Sign("k", "m", "", receipt).status()), kKeyLocked);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, OneKeysSpentReserveDoesNotCloseAnothers) {
  Must(site_.Create("other", kOneTree));
  Must(site_.Create("gone", kOneTree));
  Must(site_.OpenShare("other", 24));
  site_.Restart();
  const Site snapshot = site_.Snapshot();
  Must(SetDisabled(*site_.store, site_.call, "gone", true));
  Must(DeleteKey(*site_.store, site_.call, "gone"));
  RollBack(snapshot);
  Must(site_.RecoverAll());
  EXPECT_EQ(site_.Leaf("k"), 24 * kShareSize);
  EXPECT_EQ(site_.Leaf("other"), 25 * kShareSize);
}

TEST_F(Anchors, SharesThatWereGivenAwayAreNotOfferedAgain) {
  const Site standby(world_);
  const Site snapshot = site_.Snapshot();
  Must(site_.Transfer("k", {24, 25}, standby.Identity()));
  RollBack(snapshot);
  EXPECT_TRUE(Fails(site_.Recover("k", 25), Code::kFailedPrecondition, "take share 25"));
  Must(site_.RecoverAll());
  EXPECT_EQ(site_.Leaf("k"), 26 * kShareSize);
}

TEST_F(Anchors, AStaleCopyDoesNotWriteABundleThatNeverLeft) {
  const Site standby(world_);
  Site clone = site_.Snapshot();
  Must(clone.Start());
  site_.Leaf("k");
  EXPECT_FALSE(clone.Transfer("k", {0}, standby.Identity()).ok());
  Must(clone.Start());
  Must(clone.RecoverAll());
  EXPECT_TRUE(
      Fails(clone.Transfer("k", {0}, standby.Identity()), Code::kFailedPrecondition, "neither"));
}

TEST_F(Anchors, ABundleIsNotImportedAgainAfterARollback) {
  for (const bool reboots : {false, true}) {
    const Site source(world_);
    const std::string name = reboots ? "a" : "b";
    Must(source.Create(name, kOneTree));
    const std::string bundle = Must(source.Transfer(name, {0}, site_.Identity()));
    const Site snapshot = site_.Snapshot();
    Must(site_.Import(bundle));
    if (reboots) {
      world_.anchor->Reboot();
    }
    RollBack(snapshot);
    EXPECT_FALSE(site_.Import(bundle).ok());
    Must(site_.RecoverAll(std::vector<int>()));
    EXPECT_TRUE(Fails(site_.Import(bundle), Code::kFailedPrecondition, "another store"));
  }
}

TEST_F(Anchors, ADiskThatReturnsToItsFirstMachineIsOnlyPaused) {
  site_.anchor = std::make_shared<FakeAnchor>();
  Must(site_.Start());
  Must(site_.Resume());
  site_.anchor = world_.anchor;
  Must(site_.Start());
  EXPECT_EQ(Refusal(), kStorePaused);
  Must(site_.Resume());
  EXPECT_EQ(site_.Leaf("k"), 0);
}

TEST_F(Anchors, ACrashInsideRecoverLeavesNoOldShareCurrent) {
  const Site snapshot = site_.Snapshot();
  Must(site_.OpenShare("k", 24));
  site_.Leaf("k");
  RollBack(snapshot);
  CrashInside([&] { return site_.RecoverAll().status(); },
              [&] {
                site_.RecoverAll().IgnoreError();
                EXPECT_GE(site_.Leaf("k"), 25 * kShareSize);
              });
}

TEST_F(Anchors, ACrashInsideOpenShareHidesNoShare) {
  const Site snapshot = site_.Snapshot();
  CrashInside([&] { return site_.OpenShare("k", 24); },
              [&] {
                const bool opened = site_.Key("k").versions(0).reserve_shares(0) == 25;
                site_.Leaf("k");
                RollBack(snapshot);
                EXPECT_EQ(Must(site_.RecoverAll()).recoveries(0).opened_share(), opened ? 25 : 24);
              });
}

TEST_F(Anchors, LosingTheFileWithTheLastStepLocksOnlyItsKey) {
  Must(site_.Create("other", kOneTree));
  const std::string file = WitnessNameOf(Must(site_.store->keys().Find("other", 0))->pair().id());
  site_.Leaf("other");
  site_.Kill();
  std::filesystem::remove(site_.witness + "/" + file);
  Must(site_.Start());
  EXPECT_TRUE(Fails(site_.Recover("other", 24), Code::kFailedPrecondition, "only paused"));
  Must(site_.Resume());
  EXPECT_EQ(site_.Leaf("k"), 0);
  EXPECT_EQ(Refusal("other"), kKeyLocked);
  EXPECT_TRUE(Fails(site_.RecoverAll(), Code::kFailedPrecondition, "--used"));
}

TEST_F(Anchors, NorDoesDeletingThatKeyLockTheOthers) {
  Must(site_.Create("other", kOneTree));
  const std::string file = WitnessNameOf(Must(site_.store->keys().Find("other", 0))->pair().id());
  site_.Kill();
  std::filesystem::remove(site_.witness + "/" + file);
  Must(site_.Start());
  Must(SetDisabled(*site_.store, site_.call, "other", true));
  Must(DeleteKey(*site_.store, site_.call, "other"));
  Must(site_.Start());
  Must(site_.Resume());
  const Site snapshot = site_.Snapshot();
  EXPECT_EQ(site_.Leaf("k"), 0);
  RollBack(snapshot);
  EXPECT_EQ(Refusal(), kKeyLocked);
}

TEST_F(Anchors, AJumpInAnyClockBurnsTheReservationsAndTheMemoryAnchor) {
  Must(site_.Create("busy", kSmallTrees));
  Heartbeat::Clocks clocks = {{world_.now, world_.now, world_.now}};
  site_.heartbeat = std::make_shared<Heartbeat>(world_.anchor, [&] { return clocks; });
  const auto shift = [&](size_t clock, int seconds) {
    clocks.times.at(clock) = clocks.times.at(clock).value_or(world_.now) + absl::Seconds(seconds);
  };
  for (size_t clock = 0; clock <= clocks.times.size(); ++clock) {
    Must(site_.Start());
    Must(site_.Resume());
    for (int i = 0; i < 4; ++i) {
      shift(0, 29);
      site_.Leaf("busy");
    }
    const size_t entries = site_.Entries().size();
    clock < clocks.times.size() ? shift(clock, clock == 1 ? -31 : 31) : void(++clocks.generation);
    const Status refused = clock == 0 ? site_.store->Settle() : site_.Sign("busy").status();
    EXPECT_TRUE(Fails(refused, Code::kUnavailable, "a clock has jumped"));
    Must(site_.Start());
    EXPECT_EQ(Refusal("busy"), kStorePaused);
    EXPECT_EQ(site_.Entries().size(), entries);
    EXPECT_EQ(site_.Key("busy").burned(), 3 * (clock + 1));
  }
}

TEST_F(Anchors, ARestoreWithoutTheWitnessPausesStatelessKeysToo) {
  Must(site_.Create("s", kStateless));
  const std::string backup = site_.Backup() + "/journal.db";
  Must(SetDisabled(*site_.store, site_.call, "s", true));
  site_ = Site(world_, world_.NewDirectory(), world_.NewDirectory());
  Must(RestoreJournal(site_.Options(), world_.master(), backup));
  Must(site_.Start());
  EXPECT_EQ(site_.Entries().back().action(), "restore");
  Must(site_.Recover("k", 24));
  Must(site_.Start());
  EXPECT_TRUE(Fails(site_.Sign("s"), Code::kFailedPrecondition, "disabled or deleted after"));
  Reboot();
  EXPECT_TRUE(Fails(site_.Sign("s"), Code::kFailedPrecondition, "a copy and those keys"));
  Must(site_.Resume());
  Must(site_.Start());
  EXPECT_TRUE(site_.Sign("s").ok());

  site_.Kill();
  site_.data = world_.NewDirectory();
  Must(RestoreJournal(site_.Options(), world_.master(), std::nullopt));
  Must(site_.Start());
  EXPECT_TRUE(site_.Sign("s").ok()) << "the witness alone brings it back";
  EXPECT_EQ(site_.Leaf("k"), 24 * kShareSize);
}

TEST_F(Anchors, AStoreThatDeletedAKeySaysSoBeforeAnythingCloses) {
  const Site standby(world_);
  Must(standby.Import(Must(site_.Transfer("k", {0}, standby.Identity()))));
  Must(SetDisabled(*standby.store, standby.call, "k", true));
  Must(DeleteKey(*standby.store, standby.call, "k"));
  EXPECT_TRUE(
      Fails(site_.Transfer("", {}, standby.Identity()), Code::kFailedPrecondition, "has deleted"));
  EXPECT_EQ(site_.Key("k").remaining(), 23 * kShareSize);
  Must(site_.Create("other", kOneTree));
  Must(standby.Import(Must(site_.Transfer("other", {}, standby.Identity()))));
}

}  // namespace
}  // namespace leafsign
