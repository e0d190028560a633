// How a replica's record of a key and etcd's become one. These write nothing.
#pragma once

#include "server/state/shares.h"

namespace leafsign {

// What a replica knows of a key that it has never seen, and etcd of one that it has lost.
KeyRecord BlankRecord(const KeyRecord& key, uint32_t own_slot);

// The record without what concerns only this replica.
KeyRecord SharedPart(KeyRecord key);

bool SaysTheSame(const KeyRecord& ours, KeyRecord shared);
// True if all that has changed is that other replicas have signed.
bool DiffersOnlyElsewhere(const KeyRecord& before, KeyRecord after);

// The truth, given both. The key is locked while nobody can vouch for one of this slot's marks.
KeyRecord Merge(KeyRecord ours, const KeyRecord& shared);

// Closes them for every process in this slot, whatever it has reserved.
void SpoilOwnShares(KeyRecord& key);
// From now on, this record does not vouch for this slot's marks.
void DoubtOwnShares(KeyRecord& key);

}  // namespace leafsign
