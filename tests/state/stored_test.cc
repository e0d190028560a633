// tests/stored/format-N is what a release with that format wrote, with throwaway keys. Every later
// release must open it whole. LEAFSIGN_KEEP_STORE=FOLDER keeps what this one writes.
#include <filesystem>

#include "api/reasons.h"
#include "crypto/dispatch.h"
#include "server/operations/maintenance.h"
#include "server/operations/verifying.h"
#include "server/state/witness/file_witness.h"
#include "tests/state/fake_etcd.h"
#include "tests/state/world.h"

namespace leafsign {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSmallest = "LMS-SHA256_M32_H5_W4";

class Stored : public testing::Test {
 protected:
  static Site Real(Site site) {
    site.code_path = Must(ChooseCodePath());
    site.call.quotas = [](const std::string& key) {
      return key == "xmss" ? std::vector<Quota>{{"tester", 2}} : std::vector<Quota>();
    };
    Must(site.Start());
    return site;
  }

  static void Create(const Site& site, const std::string& name, const char* algorithm,
                     int effort = 0) {
    v1::CreateKeyRequest request;
    request.set_name(name);
    request.set_algorithm(algorithm);
    request.set_rapid_effort(effort);
    Must(CreateKey(*site.store, site.call, request));
  }

  void Write(const fs::path& folder) {
    const Site site = Real(Site(world_));
    Create(site, "xmss", kSmallTrees, 4);
    Create(site, "lms", kSmallest);
    Create(site, "sphincs", "SLH-DSA-SHA2-128s");
    Create(site, "deleted", kSmallest);
    Must(SetDisabled(*site.store, site.call, "deleted", true));
    Must(DeleteKey(*site.store, site.call, "deleted"));
    fs::copy(site.Backup() + "/journal.db", folder / "backup");
    for (const char* name : {"xmss", "lms", "sphincs"}) {
      WriteFile(folder / (name + std::string(".response")),
                Must(site.Sign(name, "message", "id")).SerializeAsString());
    }
    v1::RotateKeyRequest rotation;
    rotation.set_name("lms");
    Must(RotateKey(*site.store, site.call, rotation));
    Must(SetDisabled(*site.store, site.call, "lms", true));
    Must(site.store->WitnessLedgerHead());

    const auto etcd = std::make_shared<FakeEtcd>();
    const Site replica = Real(Site(world_, etcd, 0, 1));
    Create(replica, "shared", kSmallest);
    replica.Leaf("shared");
    WriteFile(folder / "bundle", Must(replica.Transfer("shared", {5}, site.Identity())));
    Must(replica.store->Settle());
    for (const auto& [name, value] : etcd->rows) {
      fs::create_directories((folder / "etcd" / name).parent_path());
      WriteFile(folder / "etcd" / name, value);
    }
    Must(site.store->journal().Checkpoint());
    fs::copy(replica.data, folder / "replica");
    fs::copy(site.data, folder / "data");
    fs::copy(site.witness, folder / "witness");
    fs::copy(world_.master().key_file, folder / "master.key");
  }

  // A copy of a witness is not authentic, so its files are stamped anew.
  std::string RevivedWitness(const fs::path& folder) {
    Storage storage(Site(world_, world_.Copy(folder / "data"), "").Options());
    MasterKey master(world_.master());
    Must(storage.ClaimDataDirectory());
    Must(storage.OpenJournal(UnlockWith(master)));
    std::string witness = world_.Copy(folder / "witness");
    for (const fs::path path : FilesIn(witness)) {
      Restamp(storage.keyring(), path);
    }
    return witness;
  }

  // Its anchor has not come along.
  static Site Resumed(Site site) {
    site.anchor = std::make_shared<FakeAnchor>();
    site = Real(std::move(site));
    EXPECT_TRUE(DescribeStore(*site.store, site.call).paused());
    Must(site.Resume());
    return site;
  }

  static v1::SignResponse Response(const fs::path& folder, const std::string& name) {
    v1::SignResponse response;
    EXPECT_TRUE(response.ParseFromString(ReadFile(folder / (name + ".response"))));
    return response;
  }

  static void ExpectKeys(const Site& site, const fs::path& folder) {
    for (const char* name : {"xmss", "lms", "sphincs"}) {
      const v1::SignResponse response = Response(folder, name);
      v1::VerifyRequest request;
      request.set_key(name);
      request.set_signature(response.signature());
      if (!response.counter().empty()) {
        request.set_counter(response.counter());
      }
      EXPECT_TRUE(Must(Verify(*site.store, request, MessageFrom(AsBytes("message")))).valid());
    }
    EXPECT_EQ(Must(site.Sign("xmss", "next", "", Response(folder, "xmss").receipt())).leaf_index(),
              1);
    Must(site.Sign("sphincs"));
    EXPECT_EQ(ReasonOf(site.Sign("lms").status()), kKeyDisabled);
    EXPECT_EQ(site.Key("lms").versions_size(), 2);
    EXPECT_TRUE(absl::IsNotFound(site.Sign("deleted").status()));
  }

  void ExpectWhole(const fs::path& folder) {
    WriteFile(world_.master().key_file, ReadFile(folder / "master.key"));
    const Site site = Resumed(Site(world_, world_.Copy(folder / "data"), RevivedWitness(folder)));
    EXPECT_EQ(site.Entries().size(), 14);
    EXPECT_EQ(Must(site.Sign("xmss", "message", "id")).signature(),
              Response(folder, "xmss").signature());
    ExpectKeys(site, folder);
    EXPECT_EQ(ReasonOf(site.Sign("xmss").status()), kQuotaExceeded);
    Must(site.Import(ReadFile(folder / "bundle")));
    EXPECT_EQ(site.Leaf("shared"), 5);

    const Site restored(world_, world_.NewDirectory(), RevivedWitness(folder));
    Must(RestoreJournal(restored.Options(), world_.master(), folder / "backup"));
    ExpectKeys(Resumed(restored), folder);

    Site replica(world_, world_.Copy(folder / "replica"), "");
    const auto etcd = std::make_shared<FakeEtcd>();
    for (const fs::directory_entry& row : fs::recursive_directory_iterator(folder / "etcd")) {
      if (row.is_regular_file()) {
        etcd->rows[row.path().lexically_relative(folder / "etcd")] = ReadFile(row.path());
      }
    }
    replica.etcd = etcd;
    EXPECT_EQ(Resumed(replica).Leaf("shared"), 1);
    EXPECT_EQ(Resumed(Site(world_, etcd, 0, 1)).Leaf("shared"), 2);
  }

  World world_;
};

TEST_F(Stored, EveryFormatOpensWhole) {
  for (int format = 1; format <= kFormatVersion; ++format) {
    ExpectWhole(fmt::format("{}/format-{}", LEAFSIGN_STORED, format));
  }
}

TEST_F(Stored, SoDoesWhatThisReleaseWrites) {
  const std::string folder = world_.NewDirectory();
  Write(folder);
  if (const char* kept = secure_getenv("LEAFSIGN_KEEP_STORE")) {
    fs::copy(folder, kept, fs::copy_options::recursive);
  }
  ExpectWhole(folder);
}

}  // namespace
}  // namespace leafsign
