// One SQLite connection, for one thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <variant>

#include "common/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace leafsign {

class Database {
 public:
  using Value = std::variant<std::monostate, int64_t, std::string_view>;  // NULL, INTEGER or BLOB.

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string_view Blob(int column) const;  // Valid until the next row.
    std::vector<Value> Values() const;        // So are these.

   private:
    sqlite3_stmt* statement_;
  };
  using RowSink = std::function<Status(const Row&)>;

  enum class Mode : uint8_t {
    kWrite,
    kRead,          // It changes and makes no file.
    kReadMainFile,  // The same, as if there were no write-ahead log.
  };
  // The file must exist. It takes no lock, so the caller must keep other writers out.
  static StatusOr<std::unique_ptr<Database>> Open(const std::string& path, Mode mode);

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Runs one statement. `sql` must be a constant: it is prepared once, and found by its address.
  Status Run(const char* sql, std::initializer_list<Value> values = {},
             const RowSink& sink = nullptr) {
    return RunWith(sql, values, sink);
  }
  Status RunWith(const char* sql, std::span<const Value> values, const RowSink& sink = nullptr);

  // The first column of a query with one row. kNotFound if it has none.
  StatusOr<std::string> Fetch(const char* sql, std::initializer_list<Value> values = {});
  // The same for an integer, which is 0 if there is no row.
  StatusOr<int64_t> Number(const char* sql);

  Status RunScript(const std::string& statements);

  // SQLite makes no checkpoint by itself. This is how long the log was after the last commit, or 0
  // if that has been asked already.
  int64_t TakeLogPages() { return std::exchange(log_pages_, 0); }

  // From now on, a long statement fails soon after this turns true.
  void StopWhen(std::function<bool()> abandoned);

 private:
  explicit Database(std::string path) : path_(std::move(path)) {}
  Status Checked(int result) const;

  std::string path_;
  std::function<bool()> abandoned_;
  int64_t log_pages_ = 0;
  sqlite3* connection_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

constexpr int64_t kPageSize = 4096;  // SQLite's default, which every journal has.

// The name of its write-ahead log.
inline std::string LogOf(const std::string& journal) { return journal + "-wal"; }

// The error for damage that a repair would mend.
Status DamagedJournal(std::string_view particulars);
bool IsDamage(const Status& status);

}  // namespace leafsign
