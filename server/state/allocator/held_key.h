// One key version in a store, and the tickets for its leaves.
#pragma once

#include "common/mutex.h"
#include "server/state/allocator/executor.h"

namespace leafsign {

class HeldKey;

// The right to make one signature: for a stateful key, with one leaf. Only the allocator makes
// tickets, and the leaf of one that is dropped is burned.
class Ticket {
 public:
  Ticket(Ticket&& other) noexcept
      : key_(std::exchange(other.key_, nullptr)),
        leaf_(other.leaf_),
        remaining_(other.remaining_) {}
  Ticket& operator=(Ticket&&) = delete;
  ~Ticket() { Finish(/*recorded=*/false); }

  uint64_t leaf() const { return leaf_; }
  uint64_t remaining() const { return remaining_; }  // After this one.

  // Its signature is in the ledger.
  void Redeem() && { Finish(/*recorded=*/true); }

 private:
  friend class HeldKey;
  Ticket(HeldKey& key, uint64_t leaf, uint64_t remaining)
      : key_(&key), leaf_(leaf), remaining_(remaining) {}
  void Finish(bool recorded);

  HeldKey* key_;
  uint64_t leaf_;
  uint64_t remaining_;
};

struct DropDemand {
  void operator()(std::atomic<uint64_t>* count) const { --*count; }
};
// A call that has passed its checks, and has no ticket yet. A reservation covers all of these.
using Demand = std::unique_ptr<std::atomic<uint64_t>, DropDemand>;

// Safe to call from several threads.
class HeldKey {
 public:
  HeldKey(Storage& storage, PublicKey public_key, const stored::KeyPair& pair, rules::Key state,
          WitnessEntry entry, uint64_t signatures = 0);

  const stored::KeyPair& pair() const { return pair_; }  // Without its seeds.
  const PublicKey& public_key() const { return public_key_; }
  const Algorithm& algorithm() const { return public_key_.algorithm(); }
  std::string Title() const;  // For messages.
  v1::LedgerEntry About(v1::LedgerEntry entry) const;

  // Answers a question, such as rules::IsLocked, without copying the state.
  template <class Question>
  auto Ask(const Question& question) const {
    const Lock lock(mutex_);
    return question(state_);
  }
  bool disabled() const;
  bool deleted() const;
  bool paused() const;  // Nothing vouches for its store.
  Storage& storage() const { return storage_; }
  std::optional<uint64_t> UnusedLeaf(uint64_t from = 0) const;

  struct Snapshot {
    rules::Key state;
    std::string_view witness_fault;
    uint64_t signatures;
    uint64_t tickets_out;
  };
  Snapshot snapshot() const;

  stored::KeyPair PairWithSeeds() const;
  StatusOr<Secret> Seeds() const;

  // Null if there are `most` already.
  Demand AddDemand(uint64_t most = UINT64_MAX);
  // Returns only once the leaf is behind a mark in the journal and the witness, and the anchor
  // knows.
  StatusOr<Ticket> TakeTicket(Demand demand);
  // True once for each reservation of a busy key, when it runs low. ReserveAhead should then be
  // called on another thread: it extends the reservation, and tickets go out meanwhile.
  bool RunsLow();
  Status ReserveAhead();
  bool HasReservation();  // It waits for an extension that is under way.
  // Needs the store's turn. `act` is for the ledger, unless it has no action.
  Status Apply(const rules::Event& event, v1::LedgerEntry act = {});
  // In a cluster: merges etcd's record into this one, and puts back what etcd lacks. `recent` saves
  // reading it.
  Status CatchUp(const WitnessReading* recent = nullptr);

 private:
  friend class Ticket;

  Status Run(const rules::Event& event, v1::LedgerEntry act = {},
             std::optional<WitnessEntry> new_entry = {}) REQUIRES(writing_);
  Status MergeFromEtcd(const WitnessReading* recent = nullptr) REQUIRES(writing_);
  uint64_t Forecast(absl::Time now) REQUIRES(writing_);
  Status Reserve(bool ahead) REQUIRES(writing_);
  Status CheckMaySign();
  std::optional<Ticket> TicketInHand(Demand& demand);

  Storage& storage_;
  const PublicKey public_key_;
  const stored::KeyPair pair_;
  std::atomic<uint64_t> demands_ = 0;

  Mutex writing_;  // Held for every event, and across its writes.
  uint64_t last_wanted_ ABSL_GUARDED_BY(writing_) = 0;
  absl::Time last_reservation_ ABSL_GUARDED_BY(writing_) = absl::InfinitePast();

  mutable Mutex mutex_;
  rules::Key state_ ABSL_GUARDED_BY(mutex_);
  // No ticket goes out while this is set, since the event may give the reservation back.
  bool changing_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t low_at_ ABSL_GUARDED_BY(mutex_) = 0;  // A size of the reservation; 0 for never.
  WitnessEntry entry_ ABSL_GUARDED_BY(mutex_);
  std::string wrapped_seeds_ ABSL_GUARDED_BY(mutex_);
  uint64_t signatures_ ABSL_GUARDED_BY(mutex_);
  uint64_t tickets_out_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The rules' refusals travel inside a status, for operations/key_status.h to put into words.
Status Refused(rules::Refusal refusal);
std::optional<rules::Refusal> RefusalIn(const Status& status);

Status NoSuchKey(std::string_view name);

}  // namespace leafsign
