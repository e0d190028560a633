// Rapidly verifiable XMSS, as docs/algorithms.md defines it. A rapid signature is a plain one on
// the message and a counter, which StatefulSigner::FindCounter chooses to shorten the chains that
// are left for the verifier.
#pragma once

#include <optional>

#include "crypto/algorithm.h"
#include "crypto/progress.h"

namespace leafsign {

// An effort of t tries 2^t counters.
constexpr unsigned kLargestRapidEffort = 34;

inline bool CanBeRapid(const Algorithm& algorithm) { return algorithm.family == Family::kXmss; }

// What a rapid signature signs: the message, and then the counter in kCounterSize bytes.
Message WithCounter(Message message, uint64_t counter);

// The best counter to follow `head` and `message` in the algorithm's H_msg. `head` may be secret:
// no copy of it is left. The rest is as for FindCounter.
std::optional<uint64_t> SearchCounters(const CodePath& path, const Algorithm& algorithm, Parts head,
                                       const Message& message, unsigned effort, unsigned threads,
                                       const Progress& progress);

}  // namespace leafsign
