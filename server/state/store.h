// An open store: its files, and its keys in memory. The things that callers can do with one are in
// signing.h, life_cycle.h, recovery.h, transfer.h and reports.h.
#pragma once

#include "server/state/claims.h"
#include "server/state/key_table.h"
#include "server/state/quotas.h"
#include "server/state/scheduler.h"
#include "server/state/searches.h"
#include "server/state/tree_builder.h"

namespace leafsign {

// Safe to call from several threads. It has none of its own.
class Store : public Storage {
 public:
  static StatusOr<std::shared_ptr<Store>> Open(const StoreOptions& options, const Unlock& unlock);

  KeyTable& keys() { return keys_; }
  TreeStore& trees() { return trees_; }
  TreeBuilder& builder() { return builder_; }
  // How many stateless or rapid ones are being made, so that each can take its part of the cores.
  std::atomic<unsigned>& long_signatures() { return long_signatures_; }
  Searches& searches() { return searches_; }
  Scheduler& scheduler() { return scheduler_; }
  QuotaBook& quotas() { return quotas_; }
  Claims<std::string>& request_ids() { return request_ids_; }

  // Administrative acts take turns; signing needs none. In a cluster, the act sees all earlier
  // ones, and is run again if another replica gets in between.
  Status Administer(const std::function<Status()>& act);
  // For an act without which no stateful key may sign. After a failure, it is tried again before
  // every later act, and with every Follow.
  Status Insist(std::function<Status()> act);
  // Takes in what other replicas have done, if there are any.
  Status Follow();

  // Writes a key version that is new to this store, and adds it to the table.
  StatusOr<HeldKey*> Admit(const KeyRecord& record, v1::LedgerEntry act);

  // Tells the witness the ledger's head, if that has moved.
  Status WitnessLedgerHead();
  // Once no call is under way: gives back the leaves that were never handed out.
  Status Settle();

 private:
  explicit Store(const StoreOptions& options) : Storage(options) {}
  Status Load();

  KeyTable keys_;
  TreeStore trees_{*this};
  TreeBuilder builder_{*this, trees_};
  Searches searches_;
  Scheduler scheduler_{options().threads};
  QuotaBook quotas_{*this};
  Claims<std::string> request_ids_;
  std::atomic<unsigned> long_signatures_ = 0;
  std::mutex turn_;
  std::list<std::function<Status()>> owed_;
  std::atomic<uint64_t> follows_begun_ = 0;
  Status last_follow_;
  std::atomic<uint64_t> witnessed_sequence_ = UINT64_MAX;
};

}  // namespace leafsign
