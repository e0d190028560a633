// A key's state, and the rules' refusals, as callers are told.
#pragma once

#include "leafsign/v1/resources.pb.h"
#include "server/state/allocator/held_key.h"

namespace leafsign {

v1::KeyVersion Describe(const HeldKey& key);

// Gives a refusal of the rules its cause and remedy. Any other status stays as it is.
Status Explained(const HeldKey& key, const Status& status);

Status CheckUnlocked(const HeldKey& key);  // Nor deleted.
Status CheckUsable(const HeldKey& key);    // Nor disabled.

}  // namespace leafsign
