#include "server/state/journal/database.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>
#include <sqlite3.h>

#include <filesystem>

namespace leafsign {
namespace {

constexpr const char* kDamagePayload = "leafsign/damage";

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
  Status status = Error(Code::kDataLoss, "the journal is damaged ({})", Printable(particulars));
  status.SetPayload(kDamagePayload, {});
  return status;
}

bool IsDamage(const Status& status) { return status.GetPayload(kDamagePayload).has_value(); }

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Blob(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

std::vector<Database::Value> Database::Row::Values() const {
  std::vector<Value> values(sqlite3_column_count(statement_));
  for (int column = 0; column < std::ssize(values); ++column) {
    if (const int type = sqlite3_column_type(statement_, column); type != SQLITE_NULL) {
      values[column] = type == SQLITE_INTEGER ? Value(Integer(column)) : Value(Blob(column));
    }
  }
  return values;
}

StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path, Mode mode) {
  std::unique_ptr<Database> database(new Database(path));
  const bool immutable =
      mode == Mode::kReadMainFile || (mode == Mode::kRead && !std::filesystem::exists(LogOf(path)));
  const std::string uri =
      fmt::format("file://{}?immutable={:d}",
                  absl::StrReplaceAll(std::filesystem::absolute(path).native(),
                                      {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}}),
                  immutable);
  const int access = mode == Mode::kWrite ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  RETURN_IF_ERROR(database->Checked(sqlite3_open_v2(uri.c_str(), &database->connection_,
                                                    access | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                                    "unix-none")));
  // A connection that is closed after a failure must write nothing more.
  RETURN_IF_ERROR(database->Checked(
      sqlite3_db_config(database->connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr)));
  // This takes the place of SQLite's own checkpoints, which ignore their failures.
  sqlite3_wal_hook(
      database->connection_,
      [](void* self, sqlite3*, const char*, int pages) {
        static_cast<Database*>(self)->log_pages_ = pages;
        return SQLITE_OK;
      },
      database.get());
  // In the exclusive mode, the log's index is in memory and not in a file.
  RETURN_IF_ERROR(database->RunScript(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON; PRAGMA trusted_schema = OFF"));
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

Status Database::RunWith(const char* sql, std::span<const Value> values, const RowSink& sink) {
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

void Database::StopWhen(std::function<bool()> abandoned) {
  constexpr int kInstructionsBetweenLooks = 10'000;
  abandoned_ = std::move(abandoned);
  sqlite3_progress_handler(
      connection_, kInstructionsBetweenLooks,
      [](void* self) { return static_cast<Database*>(self)->abandoned_() ? 1 : 0; }, this);
}

}  // namespace leafsign
