// Puts a new journal in the old one's place, so that a crash leaves one or the other. The old one
// is kept, since it may hold ledger entries that the new one lacks.
#pragma once

#include <absl/time/time.h>

#include "server/state/directory.h"

namespace leafsign {

// Where the new journal is made, in the data directory.
constexpr const char* kIncoming = "incoming.db";

Status RemoveIncoming(const Directory& data);

// A name for the old journal.
std::string NameToSetAside(absl::Time now);
// The incoming journal must be durable, and need no log.
Status ReplaceJournal(const Directory& data, const std::string& aside);
// Ends a replacement that a crash has interrupted, if there is one.
Status FinishReplacing(const Directory& data);

}  // namespace leafsign
