#include "server/state/journal/ledger.h"

#include <spdlog/spdlog.h>

#include <future>

#include "api/ledger_chain.h"
#include "api/time.h"
#include "crypto/check.h"

namespace leafsign {
namespace {

constexpr std::chrono::milliseconds kLongestCommitDelay{1};
constexpr int64_t kLargestLedgerPage = 1000;
constexpr int64_t kPruneStep = 10'000;
constexpr std::string_view kEntryLabel = "ledger entry";
constexpr std::string_view kCheckpoint = "ledger checkpoint";

constexpr const char* kEntriesAfter =
    "SELECT sequence, sealed FROM ledger WHERE sequence > ? ORDER BY sequence LIMIT ?";
constexpr const char* kNewestEntries =
    "SELECT sequence, sealed FROM ledger ORDER BY sequence DESC LIMIT ?";

int64_t Signed(uint64_t sequence) {
  return static_cast<int64_t>(std::min<uint64_t>(sequence, INT64_MAX));
}

}  // namespace

v1::LedgerEntry Act(std::string_view caller, std::string_view action, std::string_view detail) {
  v1::LedgerEntry entry;
  entry.set_caller(std::string(caller));
  entry.set_action(std::string(action));
  entry.set_detail(std::string(detail));
  return entry;
}

StatusOr<std::vector<v1::LedgerEntry>> Ledger::Select(
    const char* sql, std::initializer_list<Database::Value> values) {
  std::vector<v1::LedgerEntry> entries;
  const auto keep_if_sound = [&](const Database::Row& row) {
    auto entry = keyring_.UnsealAs<v1::LedgerEntry>(kEntryLabel, row.Blob(1));
    if (entry.ok() && Signed(entry->sequence()) == row.Integer(0)) {
      entries.push_back(std::move(*entry));
    } else {
      spdlog::warn("ledger entry {} is damaged; `leafsign ledger verify` shows the break",
                   row.Integer(0));
    }
    return absl::IsDataLoss(entry.status()) ? absl::OkStatus() : entry.status();
  };
  RETURN_IF_ERROR(
      journal_.Read([&](Database& database) { return database.Run(sql, values, keep_if_sound); }));
  return entries;
}

StatusOr<v1::LedgerPosition> Ledger::Checkpoint() {
  StatusOr<std::string> sealed;
  RETURN_IF_ERROR(journal_.Read([&](Database& database) {
    sealed = GetSetting(database, kCheckpoint);
    return UnlessMissing(sealed.status());
  }));
  return sealed.ok() ? keyring_.UnsealAs<v1::LedgerPosition>(kCheckpoint, *sealed)
                     : v1::LedgerPosition();
}

StatusOr<bool> Ledger::Holds(const v1::LedgerPosition& position) {
  ASSIGN_OR_RETURN(const auto entries, Select(kEntriesAfter, {Signed(position.sequence()) - 1, 1}));
  return !entries.empty() && entries.front().hash() == position.hash();
}

Status Ledger::Load(const v1::LedgerPosition& witnessed) {
  ASSIGN_OR_RETURN(const v1::LedgerPosition checkpoint, Checkpoint());
  ASSIGN_OR_RETURN(const auto newest, Select(kNewestEntries, {8}));
  const v1::LedgerPosition head = newest.empty() ? checkpoint : PositionOf(newest.front());
  ASSIGN_OR_RETURN(const bool has_witnessed, Holds(witnessed));

  uint64_t last_used = std::max(head.sequence(), witnessed.sequence());
  RETURN_IF_ERROR(journal_.Read([&](Database& database) -> Status {
    ASSIGN_OR_RETURN(const int64_t last_row, database.Number("SELECT max(sequence) FROM ledger"));
    last_used = std::max<uint64_t>(last_used, last_row);
    return absl::OkStatus();
  }));
  Lock lock(mutex_);
  head_ = head;
  head_.set_sequence(last_used);
  lock.unlock();
  if (last_used == head.sequence() &&
      (has_witnessed || witnessed.sequence() <= checkpoint.sequence())) {
    return absl::OkStatus();
  }
  const std::string loss = fmt::format(
      "the journal was rolled back or damaged: its ledger ends at entry {}, and had reached entry "
      "{}",
      head.sequence(), last_used);
  spdlog::warn("{}; recording the gap", loss);
  return Record({Act("", kGapAction, loss)});
}

v1::LedgerPosition Ledger::head() const {
  const Lock lock(mutex_);
  return head_;
}

Status Ledger::Insert(Database& database, Draft& draft, v1::LedgerPosition& head) const {
  v1::LedgerEntry& entry = draft.entry;
  entry.set_sequence(head.sequence() + 1);
  entry.set_previous_hash(head.hash());
  *entry.mutable_time() = ToTimestamp(clock_());
  entry.set_hash(HashOf(entry));
  head = PositionOf(entry);
  const Database::Value retry_key = draft.retry_key.empty() ? Database::Value() : draft.retry_key;
  RETURN_IF_ERROR(database.Run("INSERT INTO ledger VALUES (?, ?, ?)",
                               {Signed(entry.sequence()), retry_key,
                                keyring_.Seal(kEntryLabel, entry.SerializeAsString())}));
  return draft.also ? draft.also(database) : absl::OkStatus();
}

Ledger::Expectation::Expectation(Ledger& ledger) : ledger_(ledger) {
  const Lock lock(ledger_.mutex_);
  ++ledger_.expected_;
}

Ledger::Expectation::~Expectation() {
  const Lock lock(ledger_.mutex_);
  if (--ledger_.expected_ == 0) {
    ledger_.ready_.notify_one();
  }
}

bool Ledger::Enqueue(std::vector<Draft> drafts, Done done) {
  LEAFSIGN_CHECK(!drafts.empty());
  const Lock lock(mutex_);
  waiting_.uses_leaves |=
      std::ranges::any_of(drafts, [](const Draft& draft) { return draft.entry.has_leaf_index(); });
  std::ranges::move(drafts, std::back_inserter(waiting_.drafts));
  waiting_.waiters.push_back(std::move(done));
  return waiting_.waiters.size() == 1;
}

// The confirmation comes first, since a retry releases whatever the ledger holds.
Status Ledger::Write(Group& group, v1::LedgerPosition& head) {
  RETURN_IF_ERROR(group.uses_leaves ? anchoring_->Confirm() : absl::OkStatus());
  return journal_.Write([&](Database& database) -> Status {
    for (Draft& draft : group.drafts) {
      RETURN_IF_ERROR(Insert(database, draft, head));
    }
    return absl::OkStatus();
  });
}

void Ledger::Commit() {
  Lock lock(mutex_);
  ready_.wait_for(lock, kLongestCommitDelay, [&]() REQUIRES(mutex_) { return expected_ == 0; });
  ready_.wait(lock, [&]() REQUIRES(mutex_) { return !committing_; });
  committing_ = true;
  if (waiting_.uses_leaves) {
    lock.unlock();
    anchoring_->Pace();
    lock.lock();
  }
  Group group = std::exchange(waiting_, {});
  v1::LedgerPosition head = head_;
  lock.unlock();
  const Status outcome = Write(group, head);
  lock.lock();
  if (outcome.ok()) {
    head_ = head;
  }
  committing_ = false;
  lock.unlock();
  ready_.notify_one();
  for (const Done& done : group.waiters) {
    done(outcome);
  }
}

Status Ledger::Record(std::vector<Draft> drafts) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  std::future<Status> future = outcome->get_future();
  if (Enqueue(std::move(drafts), [outcome](const Status& status) { outcome->set_value(status); })) {
    Commit();
  }
  return future.get();
}

StatusOr<std::optional<v1::LedgerEntry>> Ledger::FindRetry(std::string_view retry_key) {
  ASSIGN_OR_RETURN(auto entries, Select("SELECT sequence, sealed FROM ledger WHERE retry_key = ? "
                                        "ORDER BY sequence DESC LIMIT 1",
                                        {retry_key}));
  if (entries.empty() || clock_() - FromTimestamp(entries.front().time()) > kRetryWindow) {
    return std::nullopt;
  }
  return std::move(entries.front());
}

StatusOr<std::optional<v1::LedgerEntry>> Ledger::LastSignature() {
  ASSIGN_OR_RETURN(const auto newest, Select(kNewestEntries, {kPruneStep}));
  const auto found = std::ranges::find(newest, kSignAction, &v1::LedgerEntry::action);
  return found != newest.end() ? std::optional(*found) : std::nullopt;
}

StatusOr<v1::ListLedgerResponse> Ledger::List(const v1::ListLedgerRequest& request) {
  const Lock lock(pruning_);
  const int64_t wanted = request.page_size();
  v1::ListLedgerResponse page;
  ASSIGN_OR_RETURN(*page.mutable_checkpoint(), Checkpoint());
  *page.mutable_head() = head();
  ASSIGN_OR_RETURN(auto entries,
                   Select(kEntriesAfter, {Signed(request.after_sequence()),
                                          wanted == 0 ? kLargestLedgerPage
                                                      : std::min(wanted, kLargestLedgerPage)}));
  for (v1::LedgerEntry& entry : entries) {
    *page.add_entries() = std::move(entry);
  }
  return page;
}

Status Ledger::PruneThrough(std::string_view caller, const v1::LedgerEntry& last, size_t count) {
  const std::string checkpoint = keyring_.Seal(kCheckpoint, PositionOf(last).SerializeAsString());
  const std::string detail = fmt::format("{} entries through {}, whose hash is {}", count,
                                         last.sequence(), Hex(last.hash()));
  return Record({Act(caller, "prune", detail), "", [&](Database& database) -> Status {
                   RETURN_IF_ERROR(PutSetting(database, kCheckpoint, checkpoint));
                   return database.Run("DELETE FROM ledger WHERE sequence <= ?",
                                       {Signed(last.sequence())});
                 }});
}

StatusOr<v1::PruneLedgerResponse> Ledger::Prune(std::string_view caller,
                                                const v1::PruneLedgerRequest& request) {
  const Lock lock(pruning_);
  v1::PruneLedgerResponse response;
  ASSIGN_OR_RETURN(*response.mutable_checkpoint(), Checkpoint());
  if (request.last().sequence() <= response.checkpoint().sequence()) {
    return response;
  }
  ASSIGN_OR_RETURN(const auto oldest, Select(kEntriesAfter, {0, 1}));
  ASSIGN_OR_RETURN(const bool ours, Holds(request.last()));
  if (!ours || (!oldest.empty() && oldest.front().sequence() < request.first_sequence())) {
    return Error(Code::kFailedPrecondition,
                 "the export is not of this ledger from its oldest entry on; make one with "
                 "`leafsign ledger export`");
  }
  const absl::Time newest = clock_() - kRetryWindow;
  const auto must_stay = [&](const v1::LedgerEntry& entry) {
    return entry.sequence() > request.last().sequence() || FromTimestamp(entry.time()) >= newest;
  };
  // In steps, so that signing is never held up for long.
  while (true) {
    ASSIGN_OR_RETURN(auto entries, Select(kEntriesAfter, {0, kPruneStep}));
    entries.erase(std::ranges::find_if(entries, must_stay), entries.end());
    if (entries.empty()) {
      return response;
    }
    RETURN_IF_ERROR(PruneThrough(caller, entries.back(), entries.size()));
    *response.mutable_checkpoint() = PositionOf(entries.back());
    response.set_pruned(response.pruned() + entries.size());
  }
}

}  // namespace leafsign
