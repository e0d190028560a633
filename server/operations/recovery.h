// Bringing keys back into use from their reserve shares, when their open shares cannot be trusted.
#pragma once

#include "leafsign/v1/key_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

StatusOr<v1::RecoverResponse> Recover(Store& store, const Call& call,
                                      const v1::RecoverRequest& request);
// The store's other keys stay locked, or become so if it was paused.
Status RecoverKey(Store& store, const Call& call, const v1::RecoverKeyRequest& request);
Status OpenShare(Store& store, const Call& call, const v1::OpenShareRequest& request);

}  // namespace leafsign
