// A flipped byte may cost leaves or stop the store. It must never give a used leaf, or crash.
#include "tests/state/world.h"

namespace leafsign {
namespace {

constexpr uint64_t kSigned = 3;

class Damage : public testing::Test {
 protected:
  Damage() {
    Must(site_.Create("k", kSmallTrees));
    for (uint64_t i = 0; i < kSigned; ++i) {
      retried_ = Must(site_.Sign("k", "m", std::to_string(i))).signature();
    }
  }

  // Flips each byte of the file in turn, and puts everything back after `check`. Within runs of
  // zeros, which are mostly free space, it takes a sample. LEAFSIGN_SLOW_TESTS takes every byte.
  void FlipEach(const std::string& path, size_t stride, const std::function<void()>& check) {
    site_.Kill();
    const std::string original = ReadFile(path);
    const SharedTable::Rows anchor = world_.anchor->table.rows;
    faulty_disk::Ignore(faulty_disk::kAllSyncs);
    const bool thorough = secure_getenv("LEAFSIGN_SLOW_TESTS") != nullptr;
    for (size_t i = 0; i < original.size() && !HasFailure(); i += thorough ? 1 : stride) {
      if (!thorough && i % 8 != 0 && original.substr(i, 16) == std::string(16, '\0')) {
        continue;
      }
      SCOPED_TRACE(fmt::format("byte {} of {}", i, path));
      std::string damaged = original;
      damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
      WriteFile(path, damaged);
      check();
      site_.Kill();
      faulty_disk::CutPower();
      world_.anchor->table.rows = anchor;
    }
  }

  void CheckJournal() {
    if (!site_.Start().ok()) {
      ++refusals_;
      return;
    }
    if (const auto response = site_.Sign("k", "m", "2"); response.ok()) {
      EXPECT_TRUE(response->signature() == retried_ || response->leaf_index() >= kSigned);
    }
    if (const auto response = site_.Sign("k", "new"); response.ok()) {
      EXPECT_GE(response->leaf_index(), kSigned);
      ++signatures_;
    }
    site_.store->ledger().List({}).IgnoreError();
  }

  World world_;
  Site site_{world_};
  std::string retried_;
  int refusals_ = 0;
  int signatures_ = 0;
};

TEST_F(Damage, InTheJournal) {
  site_.Stop();
  WriteFile(site_.data + "/journal.db-wal", "");  // A power cut would bring its sound pages back.
  FlipEach(site_.data + "/journal.db", 7, [&] { CheckJournal(); });
  EXPECT_GT(refusals_, 0);  // In the store key, say.
  EXPECT_GT(signatures_, 0);
}

TEST_F(Damage, InTheLog) {
  FlipEach(site_.data + "/journal.db-wal", 127, [&] { CheckJournal(); });
  EXPECT_EQ(refusals_, 0);
  EXPECT_GT(signatures_, 0);
}

TEST_F(Damage, InTheWitness) {
  for (const std::string& path : FilesIn(site_.witness)) {
    FlipEach(path, 1, [&] {
      Must(site_.Start());
      if (path.ends_with(".key")) {
        EXPECT_TRUE(Fails(site_.Sign("k"), Code::kFailedPrecondition, "is damaged"));
      } else {
        EXPECT_EQ(site_.Identity().empty(), path.ends_with(".store"));
        EXPECT_GE(site_.Leaf("k"), kSigned);
      }
    });
  }
}

TEST_F(Damage, InABundle) {
  const Site destination(world_);
  const std::string bundle = Must(site_.Transfer("k", {0}, destination.Identity()));
  for (size_t i = 0; i < bundle.size(); ++i) {
    std::string damaged = bundle;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << i % 8));
    EXPECT_FALSE(destination.Import(damaged).ok()) << i;
    EXPECT_FALSE(destination.Import(bundle.substr(0, i)).ok()) << i;
  }
  Must(destination.Import(bundle));
  EXPECT_EQ(destination.Leaf("k"), kSigned);
}

TEST_F(Damage, AKeysRowIsHealedFromTheWitnessOrElseRefused) {
  const auto damage = [&] {
    Must(site_.store->journal().Write(
        [](Database& database) { return database.Run("UPDATE keys SET sealed = x'00'"); }));
  };
  damage();
  Must(site_.Start());
  EXPECT_EQ(site_.Leaf("k"), kSigned);
  damage();
  site_.witness = world_.NewDirectory();
  EXPECT_TRUE(Fails(site_.Start(), Code::kDataLoss, "restore a backup"));
}

TEST_F(Damage, ANewerFormatIsRefused) {
  Must(site_.store->journal().Write(
      [](Database& database) { return database.RunScript("PRAGMA user_version = 3"); }));
  EXPECT_TRUE(Fails(site_.Start(), Code::kFailedPrecondition, "newer format"));

  const Site destination(world_);
  stored::Bundle bundle;
  bundle.set_format_version(3);
  EXPECT_TRUE(Fails(destination.Import(bundle.SerializeAsString()), Code::kFailedPrecondition,
                    "newer format"));
}

TEST_F(Damage, SeedsAreBoundToTheirKey) {
  const stored::KeyPair pair = Must(site_.store->keys().Find("k", 0))->PairWithSeeds();
  const Keyring& keyring = site_.store->keyring();
  const std::string seeds = AsString(Must(keyring.UnwrapSeeds(pair)).view());
  std::array<stored::KeyPair, 4> altered = {pair, pair, pair, pair};
  altered[0].set_name("other");
  altered[1].set_version(2);
  altered[2].set_algorithm(kOneTree);
  altered[3].mutable_public_key()->back() ^= 1;
  for (const stored::KeyPair& other : altered) {
    EXPECT_FALSE(keyring.UnwrapSeeds(other).ok());
  }
  for (const std::string& directory : {site_.data, site_.witness}) {
    for (const std::string& path : FilesIn(directory)) {
      EXPECT_EQ(ReadFile(path).find(seeds.substr(0, 16)), std::string::npos) << path;
    }
  }
}

}  // namespace
}  // namespace leafsign
