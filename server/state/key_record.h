// Between the rules' records and the stored ones, which also hold the key pair.
#pragma once

#include "crypto/public_key.h"
#include "server/records.pb.h"
#include "server/state/rules/values.h"

namespace leafsign {

using stored::KeyRecord;

// A deleted key's has no seeds.
KeyRecord ToStored(const stored::KeyPair& pair, const rules::Record& record);
rules::Record FromStored(const KeyRecord& stored);

stored::Step ToStored(const rules::Step& step);
rules::Step FromStored(const stored::Step& stored);

std::string KeyIdOf(const PublicKey& key);
// Checks that a record from a file or a bundle is consistent, and returns its public key.
StatusOr<PublicKey> CheckRecord(const KeyRecord& key);

}  // namespace leafsign
