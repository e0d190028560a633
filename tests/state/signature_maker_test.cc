#include "tests/state/world.h"

namespace leafsign {
namespace {

class SignatureMakerTest : public testing::Test {
 protected:
  SignatureMakerTest() { Must(site_.Create("k", kSmallTrees)); }

  int64_t KernelCallsToSign() const {
    toy_calls_until_fault = -1;
    Must(site_.Sign("k"));
    return -1 - toy_calls_until_fault;
  }

  World world_;
  Site site_{world_};
};

TEST_F(SignatureMakerTest, VerifiesUpperLayersOnceAndAgainAfterAFault) {
  const int64_t whole = KernelCallsToSign();
  EXPECT_LT(KernelCallsToSign(), whole / 2);
  toy_calls_until_fault = 0;
  EXPECT_TRUE(Fails(site_.Sign("k"), Code::kInternal, "does not verify"));
  EXPECT_EQ(KernelCallsToSign(), whole);
}

TEST_F(SignatureMakerTest, RemembersTheUpperLayersOfEachNewTree) {
  const int64_t whole = KernelCallsToSign();
  while (site_.Leaf("k") < 64) {
  }
  EXPECT_LT(KernelCallsToSign(), whole / 2);
}

}  // namespace
}  // namespace leafsign
