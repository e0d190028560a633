// The journal's tables.
#pragma once

#include "server/state/journal/database.h"

namespace leafsign {

// For a database that is empty.
Status CreateTables(Database& database);
// Whether it has any. It fails unless they are a journal's, in a format that this release reads.
StatusOr<bool> HasTables(Database& database);
// From then on, an older release refuses the journal.
Status RaiseFormat(Database& database);

// The named values in the `settings` table. Reading one that is not there is kNotFound.
StatusOr<std::string> GetSetting(Database& database, std::string_view name);
Status PutSetting(Database& database, std::string_view name, std::string_view value);
Status RemoveSetting(Database& database, std::string_view name);

}  // namespace leafsign
