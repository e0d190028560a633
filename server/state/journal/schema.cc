#include "server/state/journal/schema.h"

#include "server/custody/keyring.h"

namespace leafsign {
namespace {

constexpr int64_t kApplicationId = 0x4C454146;  // "LEAF"

constexpr const char* kSchema = R"(
  CREATE TABLE settings (name BLOB PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE keys (id BLOB PRIMARY KEY, sealed BLOB NOT NULL);
  CREATE TABLE counts (key_id BLOB PRIMARY KEY, signatures INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE tree_parts (tag INTEGER, layer INTEGER, tree INTEGER, base INTEGER, number INTEGER,
                           sealed BLOB NOT NULL, PRIMARY KEY (tag, layer, tree, base, number));
  CREATE TABLE ledger (sequence INTEGER PRIMARY KEY, retry_key BLOB, sealed BLOB NOT NULL);
  CREATE INDEX retries ON ledger (retry_key) WHERE retry_key IS NOT NULL;
)";

}  // namespace

// With auto_vacuum, the file shrinks when rows are deleted.
Status CreateTables(Database& database) {
  return database.RunScript(
      fmt::format("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; {} "
                  "PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT;",
                  kSchema, kApplicationId, kFormatVersion));
}

StatusOr<bool> HasTables(Database& database) {
  ASSIGN_OR_RETURN(const int64_t tables, database.Number("SELECT count(*) FROM sqlite_schema"));
  ASSIGN_OR_RETURN(const int64_t application, database.Number("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Number("PRAGMA user_version"));
  if (tables == 0) {
    return false;
  }
  if (application != kApplicationId || version < 1) {
    return DamagedJournal("it is not a leafsign journal");
  }
  if (version > kFormatVersion) {
    return NewerFormat("the journal");
  }
  return true;
}

Status RaiseFormat(Database& database) {
  return database.RunScript(fmt::format("PRAGMA user_version = {}", kFormatVersion));
}

StatusOr<std::string> GetSetting(Database& database, std::string_view name) {
  return database.Fetch("SELECT value FROM settings WHERE name = ?", {name});
}

Status PutSetting(Database& database, std::string_view name, std::string_view value) {
  return database.Run("REPLACE INTO settings VALUES (?, ?)", {name, value});
}

Status RemoveSetting(Database& database, std::string_view name) {
  return database.Run("DELETE FROM settings WHERE name = ?", {name});
}

}  // namespace leafsign
