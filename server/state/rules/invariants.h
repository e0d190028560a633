// What every transition must keep. The numbers are those of docs/state.md.
#pragma once

#include "server/state/rules/events.h"

namespace leafsign::rules {

// The first invariant that the transition would break, or null.
const char* BrokenInvariant(const Key& before, const Transition& transition);

}  // namespace leafsign::rules
