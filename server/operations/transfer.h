// Moving shares from one store to another, in a bundle that only that store can open.
#pragma once

#include "leafsign/v1/key_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

// What another store must be told in order to transfer to this one: the identity, and after it the
// keys that this store would refuse. Empty while it could not take any, since the way out may renew
// its identity.
std::string DestinationOf(Store& store);

// Closes the shares here, and returns their bundle.
StatusOr<std::string> TransferKeys(Store& store, const Call& call,
                                   const v1::TransferKeysRequest& request);

// `new_name` may be empty.
StatusOr<v1::ImportKeysResponse> ImportKeys(Store& store, const Call& call,
                                            const std::string& bundle, const std::string& new_name);

}  // namespace leafsign
