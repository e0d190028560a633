#include "server/state/shares.h"

#include "api/limits.h"
#include "crypto/catalogue.h"
#include "crypto/rapid.h"

namespace leafsign {
namespace {

uint64_t ShareSize(const KeyRecord& key) { return key.pair().share_size(); }

bool IsOpen(const KeyRecord& key, const Share& share) {
  return IsOwn(key, share) && share.mark() < ShareSize(key);
}

void Hold(const KeyRecord& key, Share& share) {
  share.set_state(Share::HELD);
  share.set_slot(key.own_slot());
}

template <class Predicate>
std::vector<int> SharesWhere(const KeyRecord& key, const Predicate& wanted) {
  std::vector<int> numbers;
  for (int i = 0; i < key.shares_size(); ++i) {
    if (wanted(key.shares(i))) {
      numbers.push_back(i);
    }
  }
  return numbers;
}

}  // namespace

bool IsOwn(const KeyRecord& key, const Share& share) {
  return share.state() == Share::HELD && share.slot() == key.own_slot();
}

void RaiseMark(KeyRecord& key, Share& share, uint64_t mark) {
  if (mark > share.mark()) {
    key.set_spent(key.spent() + mark - share.mark());
    share.set_mark(mark);
  }
}

std::string KeyIdOf(const PublicKey& key) { return AsString(Sha256Of({key.Der()})); }

StatusOr<PublicKey> CheckRecord(const KeyRecord& key) {
  const stored::KeyPair& pair = key.pair();
  RETURN_IF_ERROR(CheckKeyName(pair.name()));
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(pair.algorithm()));
  ASSIGN_OR_RETURN(PublicKey public_key,
                   PublicKey::FromRaw(*algorithm, AsBytes(pair.public_key())));
  const bool stateful = algorithm->stateful();
  const auto sound = [&](const Share& share) {
    return Share::State_IsValid(share.state()) && share.mark() <= ShareSize(key);
  };
  if (pair.id() != KeyIdOf(public_key) || pair.version() == 0 ||
      pair.rapid_effort() > (CanBeRapid(*algorithm) ? kLargestRapidEffort : 0) ||
      key.shares_size() != (stateful ? kShares : 0) ||
      ShareSize(key) != (stateful ? algorithm->capacity() / kShares : 0) ||
      !std::ranges::all_of(key.shares(), sound)) {
    return Error(Code::kDataLoss, "the record of key {} is inconsistent", Quoted(pair.name()));
  }
  return public_key;
}

bool SameRecord(const KeyRecord& a, const KeyRecord& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

void DealShares(KeyRecord& key, uint64_t capacity, uint32_t reserve, uint32_t slots) {
  key.mutable_pair()->set_share_size(capacity / kShares);
  for (uint32_t i = 0; i < kShares; ++i) {
    Share& share = *key.add_shares();
    share.set_state(i + reserve < kShares ? Share::HELD : Share::RESERVE);
    share.set_slot(i % slots);
  }
}

std::vector<int> OpenShares(const KeyRecord& key) {
  return SharesWhere(key, [&](const Share& share) { return IsOpen(key, share); });
}

std::vector<int> ReserveShares(const KeyRecord& key) {
  return SharesWhere(key, [](const Share& share) { return share.state() == Share::RESERVE; });
}

uint64_t LeavesPastMarks(const KeyRecord& key) {
  uint64_t leaves = 0;
  for (const Share& share : key.shares()) {
    leaves += IsOpen(key, share) ? ShareSize(key) - share.mark() : 0;
  }
  return leaves;
}

std::optional<uint64_t> UnusedLeafFrom(const KeyRecord& key, uint64_t leaf) {
  for (int i = 0; i < key.shares_size(); ++i) {
    const uint64_t start = i * ShareSize(key);
    if (IsOpen(key, key.shares(i)) && leaf < start + ShareSize(key)) {
      return std::max(leaf, start + key.shares(i).mark());
    }
  }
  return std::nullopt;
}

void CloseShare(KeyRecord& key, int share) {
  Share& closing = *key.mutable_shares(share);
  if (closing.state() == Share::HELD || closing.state() == Share::RESERVE) {
    RaiseMark(key, closing, ShareSize(key));
  }
  if (closing.state() != Share::HELD) {
    Hold(key, closing);
  }
  closing.set_mark(ShareSize(key));
}

Status OpenReserveShare(KeyRecord& key, uint32_t share) {
  if (share >= kShares) {
    return Error(Code::kInvalidArgument, "there is no share {}; they are numbered 0 to {}", share,
                 kShares - 1);
  }
  const std::vector<int> reserve = ReserveShares(key);
  if (std::ranges::count(reserve, share) == 0) {
    return Error(Code::kFailedPrecondition,
                 "share {} of key {} is not in reserve here; in reserve: {}", share,
                 Quoted(key.pair().name()), ListShares(reserve));
  }
  Hold(key, *key.mutable_shares(static_cast<int>(share)));
  return absl::OkStatus();
}

KeyRecord Reconcile(const KeyRecord& journal, KeyRecord witness) {
  KeyRecord key = std::move(witness);
  for (int i = 0; i < key.shares_size(); ++i) {
    const Share& journals = journal.shares(i);
    Share& share = *key.mutable_shares(i);
    if (share.state() == Share::HELD) {
      // Recovery closes such a share. So a witness that is not locked and has it open has gone
      // back.
      const bool doubted =
          journal.rolled_back() && !key.rolled_back() && journals.state() == Share::HELD;
      RaiseMark(key, share, doubted ? ShareSize(key) : journals.mark());
    } else if (journals.state() == Share::HELD ||
               (journals.state() == Share::RESERVE && share.state() != Share::RESERVE)) {
      // The witness is always told first. So some other witness has had this share.
      CloseShare(key, i);
    }
  }
  HeedRefusals(key, journal);
  return key;
}

void HeedRefusals(KeyRecord& key, const KeyRecord& other) {
  key.set_disabled(key.disabled() || other.disabled());
  key.set_deleted(key.deleted() || other.deleted());
  if (key.deleted()) {
    key.mutable_pair()->clear_wrapped_seeds();
  }
}

void CloseDoubtfulShares(KeyRecord& key, const std::optional<KeyRecord>& stale) {
  for (int i = 0; i < key.shares_size(); ++i) {
    if (IsOwn(key, key.shares(i)) || (stale && stale->shares(i).state() == Share::HELD)) {
      CloseShare(key, i);
    } else if (key.shares(i).state() == Share::ARRIVING) {
      key.mutable_shares(i)->set_state(Share::ABSENT);
    }
  }
}

bool CanDepart(const KeyRecord& key, int share, const Identity& recipient) {
  const Share& leaving = key.shares(share);
  return IsOpen(key, leaving) || leaving.state() == Share::RESERVE ||
         leaving.departure().recipient() == recipient.bytes();
}

Share Depart(KeyRecord& key, int share, const Identity& recipient,
             const std::string& own_store_id) {
  Share& leaving = *key.mutable_shares(share);
  if (!leaving.has_departure()) {
    Share::Departure& departure = *leaving.mutable_departure();
    departure.set_recipient(recipient.bytes());
    departure.set_state(leaving.state());
    departure.set_mark(leaving.mark());
    Hold(key, leaving);
    leaving.set_mark(ShareSize(key));
  }
  Share sent;
  sent.set_state(leaving.departure().state());
  sent.set_mark(leaving.departure().mark());
  *sent.mutable_former_holders() = leaving.former_holders();
  sent.add_former_holders(own_store_id);
  return sent;
}

void Arrive(KeyRecord& key, int share, const Share& imported, uint32_t slots) {
  Share& here = *key.mutable_shares(share);
  if (here.state() == Share::ARRIVING) {
    here = imported;
    here.set_slot(share % slots);
    here.clear_doubtful();
  } else if (here.state() == Share::HELD) {
    RaiseMark(key, here, imported.mark());
  } else if (here.state() != imported.state()) {
    // It has arrived before, and this record has forgotten what became of it.
    CloseShare(key, share);
  }
}

}  // namespace leafsign
