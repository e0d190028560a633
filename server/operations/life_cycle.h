// Creating, rotating, disabling and deleting keys.
#pragma once

#include "leafsign/v1/key_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

Status CreateKey(Store& store, const Call& call, const v1::CreateKeyRequest& request);
Status RotateKey(Store& store, const Call& call, const v1::RotateKeyRequest& request);
Status SetDisabled(Store& store, const Call& call, const std::string& name, bool disabled);
Status DeleteKey(Store& store, const Call& call, const std::string& name);

// Files a new key's trees apart from every other's.
int64_t NewTreeTag();

}  // namespace leafsign
