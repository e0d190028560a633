// The rules for shares and marks. They act on a record in memory, and write nothing.
#pragma once

#include <optional>

#include "api/share_list.h"
#include "crypto/public_key.h"
#include "server/state/identity.h"

namespace leafsign {

constexpr int kDefaultReserve = 8;

using stored::KeyRecord;
using stored::Share;

std::string KeyIdOf(const PublicKey& key);
// Checks that a record from a file or a bundle is consistent, and returns its public key.
StatusOr<PublicKey> CheckRecord(const KeyRecord& key);

bool SameRecord(const KeyRecord& a, const KeyRecord& b);

// Gives a new stateful key its shares, of which the last `reserve` stay in reserve. The others
// go to the slots in turn.
void DealShares(KeyRecord& key, uint64_t capacity, uint32_t reserve, uint32_t slots);

bool IsOwn(const KeyRecord& key, const Share& share);  // Held by this slot.
void RaiseMark(KeyRecord& key, Share& share, uint64_t mark);

// Of this slot.
std::vector<int> OpenShares(const KeyRecord& key);
std::vector<int> ReserveShares(const KeyRecord& key);
uint64_t LeavesPastMarks(const KeyRecord& key);

// The first leaf at or after `leaf` that is past the mark of an open share.
std::optional<uint64_t> UnusedLeafFrom(const KeyRecord& key, uint64_t leaf);

// For ever. The leaves that were left count as spent.
void CloseShare(KeyRecord& key, int share);
Status OpenReserveShare(KeyRecord& key, uint32_t share);

// The truth, given the journal's record and an authentic witness's.
KeyRecord Reconcile(const KeyRecord& journal, KeyRecord witness);
// Disables or deletes the key if the other record of it says so.
void HeedRefusals(KeyRecord& key, const KeyRecord& other);

// Closes whatever may have been used since a locked key's record was true. `stale` is what its
// witness file says, if that can be read.
void CloseDoubtfulShares(KeyRecord& key, const std::optional<KeyRecord>& stale);

// Whether the share could go to `recipient`, or has gone there.
bool CanDepart(const KeyRecord& key, int share, const Identity& recipient);
// Closes the share here, unless it has gone already, and returns it as its recipient will have it.
Share Depart(KeyRecord& key, int share, const Identity& recipient, const std::string& own_store_id);
// Takes in an imported share. Only one that is ARRIVING can become usable.
void Arrive(KeyRecord& key, int share, const Share& imported, uint32_t slots);

}  // namespace leafsign
