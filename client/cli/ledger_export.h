// Reads what `leafsign ledger export` writes: one entry to a line, and the bounds on the last.
#pragma once

#include <functional>

#include "common/status.h"
#include "leafsign/v1/store_service.pb.h"

namespace leafsign {

using Bounds = v1::ListLedgerResponse;  // With a checkpoint and a head, and no entries.
using EntrySink = std::function<Status(const v1::LedgerEntry&)>;

StatusOr<Bounds> ReadExport(const std::string& path, const EntrySink& sink);

}  // namespace leafsign
