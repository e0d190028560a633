// The one way from a request to a released signature.
#pragma once

#include "leafsign/v1/signer_service.pb.h"
#include "server/operations/sign_checks.h"
#include "server/operations/signature_maker.h"
#include "server/operations/store.h"

namespace leafsign {

using Signed = std::function<void(StatusOr<v1::SignResponse>)>;
// Returns at once. `done` is called on another thread, and the other arguments must last until
// then.
void BeginSigning(Store& store, const Call& call, const v1::SignRequest& request, Signed done);

// One result for each order. They are signed side by side, but take their leaves in order.
std::vector<StatusOr<v1::SignResponse>> Sign(Store& store, const Call& call,
                                             std::span<const SignOrder> orders);

}  // namespace leafsign
