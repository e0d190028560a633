#include "server/state/held_key.h"

#include "crypto/check.h"
#include "server/state/cluster_rules.h"

namespace leafsign {
namespace {

// A crash burns the rest of a batch: at most about a second's worth, and this part of what remains.
constexpr absl::Duration kBatchLife = absl::Seconds(1);
constexpr uint64_t kBatchesInRemainder = 256;

}  // namespace

std::string WitnessNameOf(std::string_view key_id) { return Hex(key_id).append(kKeySuffix); }
std::string JournalLabelOf(std::string_view key_id) { return fmt::format("key {}", key_id); }

Status PutKeyRecord(Database& database, const Keyring& keyring, const KeyRecord& record) {
  const std::string& id = record.pair().id();
  return database.Run("INSERT INTO keys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sealed = ?2",
                      {id, keyring.Seal(JournalLabelOf(id), record.SerializeAsString())});
}

Status NoSuchKey(std::string_view name) {
  return Error(Code::kNotFound, "there is no key {}; see `leafsign key list`", Quoted(name));
}

void Ticket::Finish(bool recorded) {
  if (HeldKey* key = std::exchange(key_, nullptr)) {
    const std::lock_guard lock(key->mutex_);
    key->tickets_out_ -= 1;
    key->signatures_ += recorded ? 1 : 0;
  }
}

HeldKey::HeldKey(Storage& storage, PublicKey public_key, Found found)
    : storage_(storage),
      public_key_(std::move(public_key)),
      pair_(found.record.pair()),
      record_(std::move(found.record)),
      slot_(std::move(found.slot)),
      stale_(std::move(found.stale)),
      signatures_(found.signatures) {
  pair_.clear_wrapped_seeds();
}

std::string HeldKey::Title() const {
  return fmt::format("key {} (version {})", Quoted(pair_.name()), pair_.version());
}

v1::LedgerEntry HeldKey::About(v1::LedgerEntry entry) const {
  entry.set_key(pair_.name());
  entry.set_key_version(pair_.version());
  entry.set_key_id(pair_.id());
  return entry;
}

int HeldKey::BatchShare() const { return static_cast<int>(batch_.next / pair_.share_size()); }

bool HeldKey::CanGiveBack() const {
  if (batch_.size() == 0) {
    return false;
  }
  const Share& reserved = record_.shares(BatchShare());
  const uint64_t mark = BatchShare() * pair_.share_size() + reserved.mark();
  LEAFSIGN_CHECK(mark >= batch_.end);
  return mark == batch_.end && !reserved.has_departure();
}

Share HeldKey::ShareWithoutBatch(int share) const {
  Share result = record_.shares(share);
  if (CanGiveBack() && BatchShare() == share) {
    result.set_mark(result.mark() - batch_.size());
  }
  return result;
}

KeyRecord HeldKey::RecordWithoutBatch() const {
  KeyRecord record = record_;
  if (CanGiveBack()) {
    *record.mutable_shares(BatchShare()) = ShareWithoutBatch(BatchShare());
    record.set_spent(record.spent() - batch_.size());
  }
  return record;
}

KeyRecord HeldKey::Snapshot() const {
  const std::lock_guard lock(mutex_);
  return RecordWithoutBatch();
}

Share HeldKey::SnapshotOf(int share) const {
  const std::lock_guard lock(mutex_);
  return ShareWithoutBatch(share);
}

std::optional<KeyRecord> HeldKey::stale() const {
  const std::lock_guard lock(mutex_);
  return stale_;
}

StatusOr<Secret> HeldKey::Seeds() const {
  const std::lock_guard lock(mutex_);
  return record_.deleted() ? NoSuchKey(pair_.name())
                           : storage_.keyring().UnwrapSeeds(record_.pair());
}

std::optional<uint64_t> HeldKey::UnusedLeaf(uint64_t from) const {
  const std::lock_guard lock(mutex_);
  if (batch_.size() > 0 && from < batch_.end) {
    return std::max(from, batch_.next);
  }
  return UnusedLeafFrom(record_, from);
}

uint64_t HeldKey::NextBatchSize(absl::Time now) const {
  const double pace =
      absl::FDivDuration(kBatchLife, std::max(now - last_reservation_, kBatchLife / 2));
  const auto wanted = static_cast<uint64_t>(pace * static_cast<double>(last_batch_size_));
  return std::max<uint64_t>(1, std::min({wanted, LeavesPastMarks(record_) / kBatchesInRemainder,
                                         storage_.options().max_batch}));
}

Status HeldKey::Testify(KeyRecord& record, WitnessSlot& slot, News news) {
  if (storage_.cluster() == nullptr) {
    return storage_.witness().Write(slot, record.SerializeAsString(), news);
  }
  record.set_generation(record.generation() + 1);
  return storage_.witness().Write(slot, SharedPart(record).SerializeAsString(), news);
}

Status HeldKey::Keep(const KeyRecord& record, v1::LedgerEntry act) {
  const auto put = [&](Database& database) {
    return PutKeyRecord(database, storage_.keyring(), record);
  };
  return act.action().empty() ? storage_.journal().Write(put)
                              : storage_.ledger().Record({About(std::move(act)), "", put});
}

Status HeldKey::Reserve() {
  if (storage_.cluster() != nullptr) {
    RETURN_IF_ERROR(Absorb(nullptr));
    RETURN_IF_ERROR(Refusal());
  }
  const std::optional<uint64_t> first = UnusedLeafFrom(record_, 0);
  if (!first) {
    return Exhaustion();
  }
  const absl::Time start = storage_.options().clock();
  const uint64_t wanted = NextBatchSize(start);

  KeyRecord record = record_;
  Share& share = *record.mutable_shares(static_cast<int>(*first / pair_.share_size()));
  const uint64_t size = std::min(wanted, pair_.share_size() - share.mark());
  RaiseMark(record, share, share.mark() + size);

  WitnessSlot slot = slot_;
  RETURN_IF_ERROR(Keep(record));
  RETURN_IF_ERROR(Testify(record, slot, News::kNone));
  last_batch_size_ = wanted;
  last_reservation_ = start;
  storage_.options().observe_reservation(storage_.options().clock() - start);

  const std::lock_guard lock(mutex_);
  record_ = std::move(record);
  slot_ = std::move(slot);
  batch_ = {*first, *first + size};
  return absl::OkStatus();
}

StatusOr<Ticket> HeldKey::TakeTicket() {
  const std::lock_guard writing(writing_);
  RETURN_IF_ERROR(Refusal());
  RETURN_IF_ERROR(storage_.Health());
  const bool stateful = algorithm().stateful();
  if (stateful && storage_.suspensions() > 0) {
    return Error(Code::kUnavailable, "the store is acting on a receipt; try again");
  }
  if (stateful && batch_.size() == 0) {
    RETURN_IF_ERROR(UntilUnopposed([&] { return Reserve(); }));
  }
  const std::lock_guard lock(mutex_);
  tickets_out_ += 1;
  const uint64_t leaf = stateful ? batch_.next++ : 0;
  return Ticket(*this, leaf, LeavesPastMarks(record_) + batch_.size());
}

Status HeldKey::Change(v1::LedgerEntry act, IfLocked if_locked, const Edit& edit) {
  const std::lock_guard writing(writing_);
  RETURN_IF_ERROR(record_.generation() > 0 ? Absorb(nullptr) : absl::OkStatus());
  const bool locked = !LockCause().empty();
  if (record_.deleted() || (locked && if_locked == IfLocked::kRefuse)) {
    return Refusal();
  }
  KeyRecord record = RecordWithoutBatch();
  ASSIGN_OR_RETURN(*act.mutable_detail(), edit(record));

  WitnessSlot slot = slot_;
  if (!locked || slot.authentic() || if_locked == IfLocked::kWriteWitness) {
    if (Status written = Testify(record, slot, News::kAct); !written.ok()) {
      // The witness may have taken the batch back all the same.
      const std::lock_guard lock(mutex_);
      batch_ = absl::IsAborted(written) ? batch_ : Batch();
      return written;
    }
  }
  RETURN_IF_ERROR(Keep(record, std::move(act)));
  const std::lock_guard lock(mutex_);
  record_ = std::move(record);
  slot_ = std::move(slot);
  batch_ = {};
  if (slot_.authentic()) {
    stale_.reset();
  }
  return absl::OkStatus();
}

bool HeldKey::HasBatch() const {
  const std::lock_guard lock(mutex_);
  return batch_.size() > 0;
}

Status HeldKey::GiveBackBatch() {
  return HasBatch() ? Change({}, IfLocked::kRefuse, [](KeyRecord&) { return ""; })
                    : absl::OkStatus();
}

}  // namespace leafsign
