// Each signature comes with a receipt, which a client shows again later. One for a leaf that the
// store does not remember proves that the store has been rolled back.
#pragma once

#include "server/state/allocator/key_store.h"

namespace leafsign {

std::string MakeReceipt(KeyStore& store, const HeldKey& key, uint64_t leaf);
// The same for all receipts of one store or replica, and of its copies.
std::string ReceiptSeriesOf(KeyStore& store);
// Acts on what a receipt proves. One that neither this store nor a copy of it made is ignored.
Status CheckReceipt(KeyStore& store, const std::string& caller, std::string_view sealed);

// A rollback of one key is a rollback of all, and of the store's memory of what it has imported.
// Needs the store's turn. `proving_time` is that of the identity whose receipt proved it.
Status LockAfterRollback(KeyStore& store, std::string_view caller, int64_t proving_time = 0);

}  // namespace leafsign
