#include "server/rpc/sign_upload.h"

namespace leafsign {
namespace {

// On a thread of its own if one can be had, and otherwise when its result is wanted.
constexpr std::launch kAside = std::launch::async | std::launch::deferred;

template <class Result>
Status Await(const std::future<Result>& result, const std::function<bool()>& abandoned) {
  while (result.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
    if (abandoned()) {
      return Error(Code::kCancelled, "the call was cancelled before it was signed");
    }
  }
  return absl::OkStatus();
}

}  // namespace

SignUpload::SignUpload(Store& store, const v1::SignRequest& request, SpoolSpace& space)
    : request_(request),
      spool_(space),
      sha256_(std::async(kAside, [this] { return Sha256Of({}, spool_.message()); })),
      randomizer_(std::async(
          kAside, [this, &store] { return EarlyRandomizer(store, request_, spool_.message()); })) {}

SignUpload::~SignUpload() { spool_.Close(absl::CancelledError()); }

StatusOr<SignOrder> SignUpload::Finish(const std::function<bool()>& abandoned) {
  spool_.Close();
  RETURN_IF_ERROR(Await(sha256_, abandoned));
  RETURN_IF_ERROR(Await(randomizer_, abandoned));
  SignOrder order = {&request_, spool_.message(), AsString(sha256_.get()), randomizer_.get()};
  RETURN_IF_ERROR(spool_.status());
  return order;
}

}  // namespace leafsign
