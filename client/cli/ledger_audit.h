// Checks ledgers against their hash chains, and against each other for forks and for leaves that
// signed twice.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>

#include "common/status.h"
#include "leafsign/v1/store_service.pb.h"

namespace leafsign {

class LedgerAudit {
 public:
  // One ledger cannot fork without breaking its chain, so only several need be searched for that.
  explicit LedgerAudit(size_t ledgers = 1) : seeks_forks_(ledgers > 1) {}

  // One ledger is Begin, its entries in order, and End with its bounds.
  void Begin(std::string source);
  void Add(const v1::LedgerEntry& entry);
  void End(const v1::ListLedgerResponse& bounds);

  const v1::LedgerAudit& report() const { return report_; }

 private:
  void Fault(const std::string& text);

  struct Use {
    uint64_t entry_hash;  // Its start. Two exports may hold the same entry.
    uint64_t sequence;
    size_t source;
  };

  Use UseBy(const v1::LedgerEntry& entry) const;
  void CheckLeaf(const v1::LedgerEntry& entry);
  void CheckFork(const v1::LedgerEntry& entry);

  bool seeks_forks_;
  v1::LedgerAudit report_;
  std::vector<std::string> sources_;
  std::optional<v1::LedgerEntry> first_;
  v1::LedgerPosition last_;
  std::map<std::string, absl::flat_hash_map<uint64_t, Use>> uses_;  // By key ID and leaf.
  absl::flat_hash_map<uint64_t, Use> successors_;  // By the start of the hash that they follow.
};

}  // namespace leafsign
