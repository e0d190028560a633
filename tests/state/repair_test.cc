// Each page of a journal goes bad in turn.
#include <unistd.h>

#include "api/ledger_chain.h"
#include "server/operations/repair.h"
#include "tests/state/fake_etcd.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

constexpr int kEntriesInPage = 20;  // At most.

void ZeroPage(const std::string& path, int64_t page) {
  const File file = Must(File::Open(path, O_WRONLY));
  ASSERT_EQ(lseek(file.descriptor(), page * kPageSize, SEEK_SET), page * kPageSize);
  Must(file.Write(std::string(kPageSize, '\0')));
  Must(file.Sync());
}

// As the keeper does. True if there was damage.
bool RepairIfBlown(Site& site) {
  const Status failure = site.store->fuse().Check();
  if (failure.ok()) {
    return false;
  }
  EXPECT_TRUE(IsDamage(failure)) << failure;
  const std::string store_key = site.store->wrapped_store_key();
  site.Kill();
  MasterKey master(site.world->master());
  Must(RepairJournal(site.Options(), UnlockWith(master), failure, store_key));
  Must(site.Start());
  return true;
}

StatusOr<std::string> BackUpTo(const Site& site, const std::string& path) {
  std::string bytes;
  RETURN_IF_ERROR(BackUp(*site.store, site.call, "", [&](std::string_view chunk) {
    bytes += chunk;
    return absl::OkStatus();
  }));
  WriteFile(path, bytes);
  return path;
}

class Repair : public testing::Test {
 protected:
  static constexpr uint64_t kSignatures = 70;

  void Fill(const Site& site) {
    Must(site.Create("k", kSmallTrees));
    Must(site.Create("stateless", kStateless));
    Must(site.Create("off", kStateless));
    Must(SetDisabled(*site.store, site.call, "off", true));
    for (uint64_t i = 0; i < kSignatures; ++i) {
      signatures_.push_back(Must(site.Sign("k", "m", std::to_string(i))).signature());
    }
  }

  // A signature that fails its own check is withheld, so one that comes out is right.
  void CheckEveryPromise(Site& site) {
    const std::string backup = world_.NewDirectory() + "/backup";
    const StatusOr<v1::SignResponse> first = site.Sign("k", "new");
    EXPECT_EQ(!first.ok(), RepairIfBlown(site));
    const bool backed_up = BackUpTo(site, backup).ok();
    EXPECT_EQ(!backed_up, RepairIfBlown(site));
    Must(backed_up ? backup : BackUpTo(site, backup));
    EXPECT_EQ(Must(CheckBackup(site.Options(), world_.master(), backup)).key_ids.size(), 3);

    EXPECT_EQ(site.Key("off").state(), v1::KEY_STATE_DISABLED);
    Must(site.Sign("stateless"));
    uint64_t newest = first.ok() ? first->leaf_index() : kSignatures - 1;
    EXPECT_GE(newest, kSignatures - 1);
    int lost = 0;
    for (uint64_t i = 0; i < kSignatures; ++i) {
      if (const auto retry = Must(site.Sign("k", "m", std::to_string(i)));
          retry.signature() != signatures_[i]) {
        EXPECT_LT(std::exchange(newest, retry.leaf_index()), retry.leaf_index());
        ++lost;
      }
    }
    EXPECT_LE(lost, kEntriesInPage);
    EXPECT_TRUE(lost == 0 || site.store->ledger().milestones().LastGapSeconds() > 0);
    repairs_ += FilesIn(site.data).size() > 2 ? 1 : 0;
    site.Kill();
  }

  void ZeroEachPage(bool serving) {
    Site original(world_);
    Fill(original);
    original.Stop();
    const SharedTable::Rows anchor = world_.anchor->table.rows;
    const int64_t pages = std::ssize(ReadFile(original.data + "/journal.db")) / kPageSize;
    for (int64_t page = 0; page < pages && !HasFailure(); ++page) {
      SCOPED_TRACE(fmt::format("page {} of {}", page, pages));
      world_.anchor->table.rows = anchor;
      Site site = original.Snapshot();
      Must(serving ? site.Start() : absl::OkStatus());
      Must(serving ? site.store->journal().Checkpoint() : absl::OkStatus());
      ZeroPage(site.data + "/journal.db", page);
      Must(serving ? absl::OkStatus() : site.Start());
      CheckEveryPromise(site);
    }
    EXPECT_GT(repairs_, pages / 2);
  }

  World world_;
  std::vector<std::string> signatures_;
  int repairs_ = 0;
};

TEST_F(Repair, OfEachPageWhileStopped) { ZeroEachPage(/*serving=*/false); }
TEST_F(Repair, OfEachPageWhileServing) { ZeroEachPage(/*serving=*/true); }

TEST_F(Repair, OfARowThatSqliteFindsSound) {
  for (const char* flip :
       {"UPDATE keys SET id = x'00' WHERE rowid = 1",
        "UPDATE ledger SET sealed = x'00' WHERE sequence = 9",
        "UPDATE settings SET value = x'1a0100' WHERE name = CAST('store key' AS BLOB)",
        "DELETE FROM keys WHERE rowid = 2"}) {
    SCOPED_TRACE(flip);
    signatures_.clear();
    Site site(world_);
    Fill(site);
    Must(site.store->journal().Write([&](Database& database) { return database.Run(flip); }));
    CheckEveryPromise(site);
  }
  EXPECT_EQ(repairs_, 4);
}

TEST_F(Repair, IsNotCalledForByAKeyThatOnlyACopiedWitnessHas) {
  Site site(world_);
  const std::string backup = site.Backup();
  Must(site.Create("k", kOneTree));
  site.Stop();
  site.data = backup;
  site.witness = world_.Copy(site.witness);
  Must(site.Start());
  EXPECT_EQ(site.Key("k").state(), v1::KEY_STATE_LOCKED);
  Must(BackUpTo(site, world_.NewDirectory() + "/backup"));
}

TEST_F(Repair, SurvivesAPowerCutAtEveryStep) {
  Site original(world_);
  Fill(original);
  original.Kill();  // Its newest entries are still in the log.
  const SharedTable::Rows anchor = world_.anchor->table.rows;
  MasterKey master(world_.master());
  for (uint64_t step = 1; !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    world_.anchor->table.rows = anchor;
    Site site = original.Snapshot();
    faulty_disk::FailAt(step, UINT32_MAX, EIO);
    RepairJournal(site.Options(), UnlockWith(master), DamagedJournal("")).IgnoreError();
    if (!faulty_disk::Heal()) {
      break;
    }
    faulty_disk::CutPower([&] { return step % 2 == 0; });
    Must(site.Start());
    EXPECT_EQ(std::ranges::count(site.Entries(), kSignAction, &v1::LedgerEntry::action),
              kSignatures);
  }
}

TEST_F(Repair, LeavesALoneReplicaSigningUnlessItHasLostMarks) {
  Site replica(world_, std::make_shared<FakeEtcd>(), 0, 1);
  Fill(replica);
  replica.Stop();
  MasterKey master(world_.master());
  Must(RepairJournal(replica.Options(), UnlockWith(master), DamagedJournal("")));
  Must(replica.Start());
  EXPECT_EQ(replica.Leaf("k"), kSignatures);
  replica.Stop();
  ZeroPage(replica.data + "/journal.db", 0);
  Must(replica.Start());
  EXPECT_EQ(replica.Key("k").state(), v1::KEY_STATE_PAUSED);
  Must(replica.Resume());
  EXPECT_EQ(replica.Leaf("k"), kSignatures + 1);
}

}  // namespace
}  // namespace leafsign
