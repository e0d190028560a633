// What is checked of a request to sign. None of it costs a leaf.
#pragma once

#include "leafsign/v1/signer_service.pb.h"
#include "server/operations/store.h"

namespace leafsign {

// Acts on the receipts. This comes before all else, since one may lock every key.
Status CheckReceipts(Store& store, const Call& call, const v1::SignRequest& request);

// The key version that is to sign, if it may and the request suits it.
StatusOr<HeldKey*> CheckedKey(Store& store, const v1::SignRequest& request);

// What the ledger finds a retry by. Empty for a request without an ID.
std::string RetryKeyOf(const HeldKey& key, const Call& call, const v1::SignRequest& request);

// The entry of an earlier request with this one's ID, if there is one. It must agree with `entry`.
StatusOr<std::optional<v1::LedgerEntry>> FindEarlier(Store& store, const v1::LedgerEntry& entry,
                                                     const std::string& retry_key,
                                                     uint32_t version);

// For a message that is yet to come: all that does not depend on it, and the quota.
Status CheckSignRequest(Store& store, const Call& call, const v1::SignRequest& request);

}  // namespace leafsign
