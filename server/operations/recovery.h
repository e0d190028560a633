// Bringing locked keys, reserve shares and a store without its witness back into use.
#pragma once

#include "leafsign/v1/key_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

Status RecoverKey(Store& store, const Call& call, const v1::RecoverKeyRequest& request);
Status OpenShare(Store& store, const Call& call, const v1::OpenShareRequest& request);
Status RenewIdentity(Store& store, const Call& call);

}  // namespace leafsign
