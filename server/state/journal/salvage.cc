#include "server/state/journal/salvage.h"

#include <filesystem>

#include "server/state/journal/key_rows.h"
#include "server/state/journal/ledger_rows.h"
#include "server/state/journal/page_scan.h"

namespace leafsign {
namespace {

Status UnlessDamage(const Status& status) { return IsDamage(status) ? absl::OkStatus() : status; }

}  // namespace

StatusOr<Salvage> Salvage::Open(const std::string& source, Database& target) {
  Salvage salvage(source, target);
  if (std::filesystem::exists(source)) {
    ASSIGN_OR_RETURN(salvage.source_, Database::Open(source, Database::Mode::kRead));
    // Otherwise SQLite reads nothing from a file that is cut short.
    RETURN_IF_ERROR(salvage.source_->RunScript("PRAGMA writable_schema = ON"));
  }
  return salvage;
}

// A query stops at a damaged page, so the rows beyond it are read from the other end.
StatusOr<bool> Salvage::ReadRows(const char* forwards, const char* backwards,
                                 const Database::RowSink& sink) {
  if (!source_) {
    return false;
  }
  const Status first = source_->Run(forwards, {}, sink);
  const Status last = IsDamage(first) ? source_->Run(backwards, {}, sink) : first;
  RETURN_IF_ERROR(UnlessDamage(last));
  return first.ok();
}

Database::RowSink Salvage::Inserting(const char* sql) {
  return [this, sql](const Database::Row& row) { return target_->RunWith(sql, row.Values()); };
}

StatusOr<bool> Salvage::CopySettings() {
  return ReadRows("SELECT name, value FROM settings ORDER BY rowid",
                  "SELECT name, value FROM settings ORDER BY rowid DESC",
                  Inserting("INSERT OR IGNORE INTO settings VALUES (?, ?)"));
}

StatusOr<bool> Salvage::CopyKeys(const Keyring& keyring) {
  RETURN_IF_ERROR(ReadRows("SELECT key_id, signatures FROM counts ORDER BY key_id",
                           "SELECT key_id, signatures FROM counts ORDER BY key_id DESC",
                           Inserting("INSERT OR IGNORE INTO counts VALUES (?, ?)"))
                      .status());
  bool all_sound = true;
  const auto keep_if_sound = [&](const Database::Row& row) {
    const Status sound = UnsealKeyRow(keyring, row).status();
    all_sound &= sound.ok();
    return sound.ok() ? target_->RunWith("INSERT OR IGNORE INTO keys VALUES (?, ?)", row.Values())
                      : UnlessDamage(sound);
  };
  ASSIGN_OR_RETURN(const bool whole,
                   ReadRows("SELECT id, sealed FROM keys ORDER BY rowid",
                            "SELECT id, sealed FROM keys ORDER BY rowid DESC", keep_if_sound));
  return whole && all_sound;
}

Status Salvage::CopyTrees(bool with_leaves) {
  return ReadRows("SELECT tag, layer, tree, base, number, sealed FROM tree_parts ORDER BY rowid",
                  "SELECT tag, layer, tree, base, number, sealed FROM tree_parts "
                  "ORDER BY rowid DESC",
                  Inserting(with_leaves ? "INSERT OR IGNORE INTO tree_parts "
                                          "VALUES (?, ?, ?, ?, ?, ?)"
                                        : "INSERT OR IGNORE INTO tree_parts "
                                          "SELECT ?, ?, ?, ?, ?, ? WHERE ?4 > 0"))
      .status();
}

Status Salvage::CopyLedger(const Keyring& keyring) {
  const auto keep_if_sound = [&](int64_t sequence, std::string_view retry_key,
                                 std::string_view sealed) {
    const Status sound = UnsealEntry(keyring, sequence, sealed).status();
    if (!sound.ok()) {
      return UnlessDamage(sound);
    }
    return target_->Run("INSERT OR IGNORE INTO ledger VALUES (?, ?, ?)",
                        {sequence, NullIfEmpty(retry_key), sealed});
  };
  ASSIGN_OR_RETURN(const bool whole,
                   ReadRows("SELECT sequence, retry_key, sealed FROM ledger ORDER BY sequence",
                            "SELECT sequence, retry_key, sealed FROM ledger ORDER BY sequence DESC",
                            [&](const Database::Row& row) {
                              return keep_if_sound(row.Integer(0), row.Blob(1), row.Blob(2));
                            }));
  return whole ? absl::OkStatus() : ScanForLedgerRows(path_, keep_if_sound);
}

}  // namespace leafsign
