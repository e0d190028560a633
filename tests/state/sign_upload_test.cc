#include "server/rpc/sign_upload.h"

#include <filesystem>

#include "tests/state/world.h"
#include "tests/support/random.h"

namespace leafsign {
namespace {

class SignUploadTest : public testing::Test {
 protected:
  SignUploadTest() {
    request_.set_key("k");
    space_.options.directory = world_.NewDirectory();
    std::filesystem::create_directories(space_.options.directory);
  }

  void Upload(const char* algorithm) {
    Must(site_.Create("k", algorithm));
    upload_.emplace(*site_.store, request_, space_);
    for (size_t offset = 0; offset < message_.size(); offset += 700'001) {
      Must(upload_->Append(std::string_view(message_).substr(offset, 700'001)));
    }
  }

  StatusOr<SignOrder> Finish() {
    return upload_->Finish([] { return false; });
  }
  StatusOr<v1::SignResponse> SignIt(const SignOrder& order) const {
    return Sign(*site_.store, site_.call, {&order, 1}).front();
  }

  // The file has no name, but this process has it open.
  void EmptyTheSpool() const {
    for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd")) {
      if (std::filesystem::read_symlink(link).parent_path() == space_.options.directory) {
        std::filesystem::resize_file(link, 0);
      }
    }
  }

  World world_;
  Site site_{world_};
  v1::SignRequest request_;
  SpoolSpace space_;
  std::string message_ = AsString(SeededBytes(2'000'000, 1));
  std::optional<SignUpload> upload_;
};

TEST_F(SignUploadTest, TheLedgerHasTheDigestOfTheWholeMessage) {
  Upload(kOneTree);
  Must(SignIt(Must(Finish())));
  EXPECT_EQ(site_.Entries().back().message_sha256(), AsString(Sha256Of({AsBytes(message_)})));
}

TEST_F(SignUploadTest, OneThatIsDroppedEndsItsPassesAndFreesItsSpace) {
  Upload(kStateless);
  upload_.reset();
  EXPECT_EQ(space_.used, 0);
}

TEST_F(SignUploadTest, AMessageThatCannotBeReadIsNeverSigned) {
  Upload(kOneTree);
  const SignOrder order = Must(Finish());
  EmptyTheSpool();
  EXPECT_TRUE(Fails(SignIt(order), Code::kInternal, "withheld"));
  EXPECT_TRUE(Fails(upload_->status(), Code::kDataLoss, "cut short"));
}

TEST_F(SignUploadTest, AnEarlyRandomizerServesOnlyTheVersionThatMadeIt) {
  Upload(kStateless);
  const SignOrder order = Must(Finish());
  const std::string early = AsString(order.randomizer.value().value);
  EXPECT_TRUE(Must(SignIt(order)).signature().starts_with(early));
  Must(site_.Create("other", kStateless));
  request_.set_key("other");
  EXPECT_FALSE(Must(SignIt(order)).signature().starts_with(early));
}

}  // namespace
}  // namespace leafsign
