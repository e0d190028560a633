#pragma once

#include "leafsign/v1/signer_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

// Checks all that does not depend on the message.
Status CheckVerifyRequest(Store& store, const v1::VerifyRequest& request);

// Works from memory, so also with a locked or disabled key, and while the disk is failing.
StatusOr<v1::VerifyResponse> Verify(Store& store, const v1::VerifyRequest& request,
                                    const Message& message);

}  // namespace leafsign
