// Bringing a store back into use as it is, on the operator's word.
#pragma once

#include "server/operations/store.h"

namespace leafsign {

StatusOr<v1::ResumeResponse> Resume(Store& store, const Call& call,
                                    const v1::ResumeRequest& request);
Status RenewIdentity(Store& store, const Call& call);

// These two need the turn, and are parts of a recovery too. The second unpauses stateless keys.
Status RenewIfLost(Store& store, const Call& call);
Status AcceptRestore(Store& store, v1::LedgerEntry act);

}  // namespace leafsign
