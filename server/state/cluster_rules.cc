#include "server/state/cluster_rules.h"

namespace leafsign {
namespace {

// After a restore, the generation leaps ahead, so that other writers cannot make up the difference
// before the repair is written. Within an era, every replica and every attempt lands on the same
// number, so that a quicker replica's repair is not taken for another restore.
uint64_t Leap(uint64_t generation) {
  constexpr uint64_t kEra = uint64_t{1} << 40;  // More writes than etcd will ever take.
  return (generation + kEra - 1) / kEra * kEra;
}

// A share only ever moves up this list.
int Rank(const Share& share) {
  constexpr std::array kStates = {Share::ABSENT, Share::ARRIVING, Share::RESERVE, Share::HELD};
  return static_cast<int>(std::ranges::find(kStates, share.state()) - kStates.begin());
}

// `went_back` says that etcd has forgotten something that this replica once read there.
void MergeShare(KeyRecord& key, Share& ours, const Share& shared, bool went_back) {
  const bool spoiled = ours.spoiled() || shared.spoiled();
  const bool held_here = ours.state() == Share::HELD;
  const bool held_there = shared.state() == Share::HELD;
  if (!held_here) {
    if (Rank(shared) > Rank(ours)) {
      ours = shared;
      key.set_spent(key.spent() + (IsOwn(key, ours) && !ours.has_departure() ? ours.mark() : 0));
    }
  } else if (held_there && ours.slot() != shared.slot()) {
    // Two slots have opened it, on either side of a restore.
    ours.set_slot(std::min(ours.slot(), shared.slot()));
    ours.set_spoiled(true);
  } else if (IsOwn(key, ours)) {
    const bool etcd_is_sure = held_there && !shared.doubtful() && !went_back;
    ours.set_doubtful(ours.doubtful() && !etcd_is_sure);
    if (shared.has_departure() && !ours.has_departure()) {
      *ours.mutable_departure() = shared.departure();
    }
    RaiseMark(key, ours, shared.mark());
  } else if (held_there && !went_back) {
    ours = shared;
  } else {
    // Only its own slot knows how far the mark had got.
    ours.set_mark(std::max(ours.mark(), shared.mark()));
    ours.set_doubtful(true);
  }
  if (spoiled || ours.spoiled()) {
    ours.set_spoiled(true);
    ours.set_mark(key.pair().share_size());
  }
}

}  // namespace

KeyRecord BlankRecord(const KeyRecord& key, uint32_t own_slot) {
  KeyRecord blank;
  *blank.mutable_pair() = key.pair();
  blank.set_own_slot(own_slot);
  for (int share = 0; share < key.shares_size(); ++share) {
    blank.add_shares();
  }
  return blank;
}

KeyRecord SharedPart(KeyRecord key) {
  key.clear_own_slot();
  key.clear_spent();
  key.clear_rolled_back();
  return key;
}

bool SaysTheSame(const KeyRecord& ours, KeyRecord shared) {
  *shared.mutable_pair() = ours.pair();  // Two imports of one pair wrap its seeds differently.
  return SameRecord(SharedPart(ours), shared);
}

bool DiffersOnlyElsewhere(const KeyRecord& before, KeyRecord after) {
  after.set_generation(before.generation());
  for (int i = 0; i < after.shares_size(); ++i) {
    if (!IsOwn(after, after.shares(i))) {
      after.mutable_shares(i)->set_mark(before.shares(i).mark());
    }
  }
  return before.generation() > 0 && SameRecord(before, after);
}

KeyRecord Merge(KeyRecord ours, const KeyRecord& shared) {
  const bool went_back = shared.generation() < ours.generation();
  ours.set_generation(went_back ? Leap(ours.generation()) : shared.generation());
  for (int i = 0; i < ours.shares_size(); ++i) {
    MergeShare(ours, *ours.mutable_shares(i), shared.shares(i), went_back);
  }
  if (const std::vector<int> open = OpenShares(ours); !open.empty()) {
    ours.set_rolled_back(
        std::ranges::any_of(open, [&](int share) { return ours.shares(share).doubtful(); }));
  }
  // The later switch wins, and at a tie the one that disables.
  if (std::pair(shared.switches(), shared.disabled()) >
      std::pair(ours.switches(), ours.disabled())) {
    ours.set_switches(shared.switches());
    ours.set_disabled(shared.disabled());
  }
  if (shared.deleted()) {
    ours.set_deleted(true);
    ours.mutable_pair()->clear_wrapped_seeds();
  }
  return ours;
}

void SpoilOwnShares(KeyRecord& key) {
  for (const int share : OpenShares(key)) {
    CloseShare(key, share);
    key.mutable_shares(share)->set_spoiled(true);
  }
}

void DoubtOwnShares(KeyRecord& key) {
  for (const int share : OpenShares(key)) {
    key.mutable_shares(share)->set_doubtful(true);
  }
}

}  // namespace leafsign
