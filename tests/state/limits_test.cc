#include "api/limits.h"

#include "api/reasons.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

TEST(Limits, AStoreTakesItsLastKeyVersionAndNoMore) {
  World world;
  const Site site(world);
  Must(site.Create("k", kStateless));
  // The others exist only in memory, which is where they are counted.
  KeyTable& table = site.store->keys();
  const HeldKey& model = *Must(table.Find("k", 1));
  stored::KeyPair pair = model.pair();
  for (uint32_t version = 2; version < kMostKeyVersions; ++version) {
    pair.set_id(std::to_string(version));
    pair.set_version(version);
    table.GiveName(table.Add(std::make_unique<HeldKey>(*site.store, model.public_key(), pair,
                                                       rules::Key(), WitnessEntry())));
  }
  Must(site.Create("last", kOneTree));
  EXPECT_TRUE(Fails(site.Create("beyond", kOneTree), Code::kResourceExhausted, "100000"));
}

TEST(Limits, AQuotaCountsOnlyLeavesThatWereSpent) {
  World world;
  Site site(world);
  site.call.quotas = [](const std::string&) {
    return std::vector<Quota>{{"tester", 2, absl::Hours(1)}};
  };
  Must(site.Create("k", "LMS-SHA256_M32_H5_W8", 31));
  site.Leaf("k");
  EXPECT_EQ(ReasonOf(site.Sign("k").status()), kKeyExhausted);
  Must(site.OpenShare("k", 1));
  Must(site.OpenShare("k", 2));
  site.Leaf("k");
  world.now += absl::Minutes(59);
  site.Restart();
  EXPECT_EQ(ReasonOf(site.Sign("k").status()), kQuotaExceeded);
  world.now += absl::Minutes(1);
  EXPECT_EQ(site.Leaf("k"), 2);
}

}  // namespace
}  // namespace leafsign
