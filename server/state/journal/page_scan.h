// One damaged page can hide any number of sound ones from SQLite. This looks at every page itself.
#pragma once

#include <functional>

#include "common/status.h"

namespace leafsign {

using LedgerRowSink =
    std::function<Status(int64_t sequence, std::string_view retry_key, std::string_view sealed)>;

// Gives the sink all that has the shape of a ledger row, in a journal or its log, in no order and
// perhaps twice. Only a row's seal tells whether it is one.
Status ScanForLedgerRows(const std::string& journal, const LedgerRowSink& sink);

}  // namespace leafsign
