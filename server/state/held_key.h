// One key version in a store, and the allocator of its leaves.
#pragma once

#include "leafsign/v1/resources.pb.h"
#include "server/state/shares.h"
#include "server/state/storage.h"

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

// Safe to call from several threads.
class HeldKey {
 public:
  struct Found {
    KeyRecord record;
    WitnessSlot slot;
    std::optional<KeyRecord> stale = {};  // What a witness file that is not authentic says.
    uint64_t signatures = 0;
  };

  HeldKey(Storage& storage, PublicKey public_key, Found found);

  const stored::KeyPair& pair() const { return pair_; }  // Without its seeds.
  const PublicKey& public_key() const { return public_key_; }
  const Algorithm& algorithm() const { return public_key_.algorithm(); }
  std::string Title() const;  // For messages.

  // As if the unused part of the batch had been given back.
  KeyRecord Snapshot() const;
  Share SnapshotOf(int share) const;
  std::optional<KeyRecord> stale() const;
  v1::KeyVersion Describe() const;

  bool deleted() const;
  Status CheckUnlocked() const;
  Status CheckUsable() const;  // Neither locked, disabled nor deleted.
  StatusOr<Secret> Seeds() const;

  // The first leaf at or after `from` that no ticket has had.
  std::optional<uint64_t> UnusedLeaf(uint64_t from = 0) const;
  // Returns only once the leaf is behind a mark in both the journal and the witness.
  StatusOr<Ticket> TakeTicket();

  // What a change does if the key is locked. kSpareWitness leaves a file that is not authentic
  // alone.
  enum class IfLocked : uint8_t { kRefuse, kSpareWitness, kWriteWitness };
  // Changes a snapshot, and returns the particulars for the ledger.
  using Edit = std::function<StatusOr<std::string>(KeyRecord&)>;
  // Writes to the witness, and then to the journal with `act`, unless that has no action. Needs the
  // store's turn.
  Status Change(v1::LedgerEntry act, IfLocked if_locked, const Edit& edit);
  // For a clean stop.
  bool HasBatch() const;
  Status GiveBackBatch();

  // In a cluster: merges etcd's record into this one, and puts back what etcd lacks. `recent` saves
  // reading it.
  Status CatchUp(const Testimony* recent = nullptr);

  v1::LedgerEntry About(v1::LedgerEntry entry) const;

 private:
  friend class Ticket;

  // Leaves from `next` up to `end` are reserved and unused. `end` is their share's mark, unless a
  // second process in this slot has reserved more since.
  struct Batch {
    uint64_t next = 0;
    uint64_t end = 0;
    uint64_t size() const { return end - next; }
  };

  // These need `writing_`.
  Status Reserve();
  Status Absorb(const Testimony* recent);
  Status Testify(KeyRecord& record, WitnessSlot& slot, News news);
  Status Keep(const KeyRecord& record, v1::LedgerEntry act = {});
  uint64_t NextBatchSize(absl::Time now) const;
  // These need `mutex_` or `writing_`.
  std::string LockCause() const;
  Status Refusal() const;
  Status Exhaustion() const;
  int BatchShare() const;
  bool CanGiveBack() const;
  Share ShareWithoutBatch(int share) const;
  KeyRecord RecordWithoutBatch() const;

  Storage& storage_;
  PublicKey public_key_;
  stored::KeyPair pair_;

  std::mutex writing_;  // Held across disk writes.
  uint64_t last_batch_size_ = 0;
  absl::Time last_reservation_ = absl::InfinitePast();

  mutable std::mutex mutex_;  // Changing these four takes both mutexes, so reading takes either.
  KeyRecord record_;
  WitnessSlot slot_;
  std::optional<KeyRecord> stale_;
  Batch batch_;
  uint64_t signatures_;
  uint64_t tickets_out_ = 0;
};

// The key's file in the witness, and its row in the journal.
std::string WitnessNameOf(std::string_view key_id);
std::string JournalLabelOf(std::string_view key_id);
Status PutKeyRecord(Database& database, const Keyring& keyring, const KeyRecord& record);

Status NoSuchKey(std::string_view name);

}  // namespace leafsign
