// Copies what can still be read of a damaged journal into a new one, and changes nothing in the
// damaged one.
#pragma once

#include "server/custody/keyring.h"
#include "server/state/journal/database.h"

namespace leafsign {

class Salvage {
 public:
  // `source` may be missing. `target` has tables, but no rows.
  static StatusOr<Salvage> Open(const std::string& source, Database& target);

  // These two say whether every row could be read.
  StatusOr<bool> CopySettings();
  StatusOr<bool> CopyKeys(const Keyring& keyring);
  // Tiles on the leaves are nearly all of a tree, but each is quick to build again.
  Status CopyTrees(bool with_leaves);
  Status CopyLedger(const Keyring& keyring);

 private:
  Salvage(std::string path, Database& target) : path_(std::move(path)), target_(&target) {}
  StatusOr<bool> ReadRows(const char* forwards, const char* backwards,
                          const Database::RowSink& sink);
  Database::RowSink Inserting(const char* sql);

  std::string path_;
  std::unique_ptr<Database> source_;
  Database* target_;
};

}  // namespace leafsign
