#include "server/state/rules/anchor.h"

#include <algorithm>

namespace leafsign::rules {

Verdict Judge(const Step& disk, const std::optional<Step>& anchor, bool whole) {
  if (disk.overtaken_at != 0) {
    return Verdict::kBehind;
  }
  if (anchor && anchor->token == disk.token) {
    return Verdict::kCurrent;
  }
  if (anchor && anchor->token == disk.previous_token) {
    return Verdict::kInterrupted;
  }
  return anchor && whole && anchor->count + 1 >= disk.count ? Verdict::kBehind : Verdict::kUnknown;
}

Step NextStep(Step disk, uint64_t token, ShareSet taken) {
  disk.count += 1;
  disk.previous_token = std::exchange(disk.token, token);
  for (int share = 0; share < std::ssize(disk.taken_at); ++share) {
    disk.taken_at[share] = Has(taken, share) ? disk.count : disk.taken_at[share];
  }
  return disk;
}

// It skips a count, so that an anchor that the disk has left does not call it behind on its return.
Step TakeOver(Step disk, const std::optional<Step>& anchor, uint64_t token, ShareSet taken) {
  const Step seen = anchor.value_or(Step());
  disk.count = std::max({disk.count, seen.count, std::exchange(disk.overtaken_at, 0)}) + 1;
  disk.token = seen.token;
  std::ranges::transform(disk.taken_at, seen.taken_at, disk.taken_at.begin(), std::ranges::max);
  return NextStep(disk, token, taken);
}

Step Confirmed(Step disk) {
  disk.confirmed_count = disk.count;
  return disk;
}

// A disk without a step has lost its witness, so nothing says from when to count.
ShareSet TakenSince(const Step& disk, const std::optional<Step>& anchor) {
  ShareSet taken = 0;
  for (int share = 0; anchor && disk.count > 0 && share < std::ssize(disk.taken_at); ++share) {
    taken |= anchor->taken_at[share] > disk.confirmed_count ? 1U << share : 0;
  }
  return taken;
}

// An anchor that cannot vouch may have gone back itself.
bool ListsAllTaken(const Step& disk, const std::optional<Step>& anchor, Verdict verdict) {
  return anchor && verdict != Verdict::kUnknown && anchor->count >= disk.overtaken_at &&
         disk.history != 0 && disk.history == anchor->history;
}

}  // namespace leafsign::rules
