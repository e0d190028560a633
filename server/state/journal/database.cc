#include "server/state/journal/database.h"

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

namespace leafsign {
namespace {

int Bind(sqlite3_stmt* statement, int place, const Database::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, place, *integer);
  }
  if (const auto* blob = std::get_if<std::string_view>(&value)) {
    // A null pointer would bind NULL.
    return sqlite3_bind_blob64(statement, place, blob->empty() ? "" : blob->data(), blob->size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, place);
}

}  // namespace

Status DamagedJournal(std::string_view particulars) {
  return Error(Code::kDataLoss,
               "the journal is damaged ({}); restore a backup with `leafsignd restore`",
               Printable(particulars));
}

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Blob(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path) {
  std::unique_ptr<Database> database(new Database(path));
  RETURN_IF_ERROR(database->Checked(sqlite3_open_v2(
      path.c_str(), &database->connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr)));
  // A connection that is closed after a failure must write nothing more.
  RETURN_IF_ERROR(database->Checked(
      sqlite3_db_config(database->connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr)));
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) {
    sqlite3_finalize(statement);
  }
  sqlite3_close(connection_);
}

Status Database::Checked(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) {
    return absl::OkStatus();
  }
  const std::string cause = fmt::format("{}: {}", Quoted(path_), sqlite3_errmsg(connection_));
  // The statements are fixed, so a plain error means that the schema is not ours.
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR) {
    return DamagedJournal(cause);
  }
  return Error(Code::kUnavailable, "the journal {}", cause);
}

Status Database::Run(const char* sql, std::initializer_list<Value> values, const RowSink& sink) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) {
    RETURN_IF_ERROR(Checked(sqlite3_prepare_v2(connection_, sql, -1, &statement, nullptr)));
  }
  const absl::Cleanup reset = [&] { sqlite3_reset(statement); };
  int place = 0;
  for (const Value& value : values) {
    RETURN_IF_ERROR(Checked(Bind(statement, ++place, value)));
  }
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    RETURN_IF_ERROR(sink ? sink(Row(statement)) : absl::OkStatus());
  }
  return Checked(result);
}

StatusOr<std::string> Database::Fetch(const char* sql, std::initializer_list<Value> values) {
  StatusOr<std::string> found = absl::NotFoundError("");
  RETURN_IF_ERROR(Run(sql, values, [&](const Row& row) {
    found = std::string(row.Blob(0));
    return absl::OkStatus();
  }));
  return found;
}

StatusOr<int64_t> Database::Number(const char* sql) {
  int64_t number = 0;
  RETURN_IF_ERROR(Run(sql, {}, [&](const Row& row) {
    number = row.Integer(0);
    return absl::OkStatus();
  }));
  return number;
}

Status Database::RunScript(const std::string& statements) {
  return Checked(sqlite3_exec(connection_, statements.c_str(), nullptr, nullptr, nullptr));
}

}  // namespace leafsign
