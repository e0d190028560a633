// How an anchor shows that a disk is the newest of its copies. Every change is a step, which is
// written to the witness and then swapped into the anchor. Only then does the change count.
#pragma once

#include "server/state/rules/values.h"

namespace leafsign::rules {

enum class Verdict : uint8_t {
  kCurrent,
  kInterrupted,  // The disk's last step has not reached the anchor, and must be swapped in again.
  kBehind,       // The anchor has seen a step that the disk has not.
  kUnknown,
};

// `whole` says that every witness file is authentic. A lost one may have held the last step.
Verdict Judge(const Step& disk, const std::optional<Step>& anchor, bool whole);

// `taken` are the shares that the step takes out of a reserve.
Step NextStep(Step disk, uint64_t token, ShareSet taken);
// The step with which a disk takes an anchor over, after `resume` or `recover`.
Step TakeOver(Step disk, const std::optional<Step>& anchor, uint64_t token, ShareSet taken);
Step Confirmed(Step disk);  // Once the anchor holds it.

// The shares that the anchor saw taken after this disk was last current, and whether that is all.
ShareSet TakenSince(const Step& disk, const std::optional<Step>& anchor);
bool ListsAllTaken(const Step& disk, const std::optional<Step>& anchor, Verdict verdict);

}  // namespace leafsign::rules
