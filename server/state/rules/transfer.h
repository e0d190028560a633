// How a share leaves one store and arrives in another.
#pragma once

#include "server/state/rules/shares.h"

namespace leafsign::rules {

// Whether the share could go to `recipient`, or has gone there.
bool CanDepart(const Record& record, const Share& share, const std::string& recipient);
// Closes the share and notes where it went, unless it has gone already.
void NoteDeparture(const Record& record, Share& share, const std::string& recipient);
// What goes into the bundle: those of `shares` that have departed for `recipient`, as they were.
Record AsSent(const Record& record, const std::vector<int>& shares, const std::string& recipient,
              const std::string& own_store_id);

// A share must arrive only once, even if the key's file and the journal both forget it. So the
// store's own witness file remembers arrivals, and an import has three steps, each safe to repeat:
//   1. The key notes as arriving the shares that the store's file does not know.
//   2. The store's file notes them. Of two hard-linked copies of a witness, only one can do that.
//   3. The key takes in the shares that are arriving, and that the store's file has noted.
std::vector<int> SharesIn(const Record& incoming);
void NoteArriving(Record& record, const Record& incoming, ShareSet noted);
void TakeIn(Record& record, const Record& incoming, ShareSet noted, uint32_t slots);

}  // namespace leafsign::rules
