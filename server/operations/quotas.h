// Counts signatures against quotas, by the key's name, so that a rotation resets nothing.
#pragma once

#include <map>

#include "common/mutex.h"
#include "server/operations/call.h"
#include "server/state/storage.h"

namespace leafsign {

// Safe to call from several threads.
class QuotaBook {
 public:
  explicit QuotaBook(Storage& storage) : storage_(storage) {}

  // How many more signatures the caller may have. It fails in place of 0.
  StatusOr<uint64_t> Room(const Call& call, const std::string& key);
  // Counts one signature in memory. The result stores that, and belongs with its ledger entry.
  StatusOr<Journal::Access> Charge(const Call& call, const std::string& key);
  void Refund(const Call& call, const std::string& key);

 private:
  struct Account {
    absl::Time start = absl::InfinitePast();
    uint64_t used = 0;
  };
  using Quotas = std::map<std::string, Quota>;  // By the name of the account's row.

  StatusOr<Quotas> Open(const Call& call, const std::string& key);
  StatusOr<Account> Read(const std::string& row, const Quota& quota);
  Status Write(Database& database, const std::string& row);
  StatusOr<uint64_t> RoomIn(const Quotas& quotas, const std::string& key) REQUIRES(mutex_);

  Storage& storage_;
  Mutex mutex_;  // Taken inside the journal's.
  std::map<std::string, Account> accounts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace leafsign
