// The constant-time test runs under Valgrind, with the seeds marked as undefined. Then any branch
// or index that depends on them is an error.
#pragma once

#include "crypto/bytes.h"

#ifdef LEAFSIGN_MEMCHECK
#include <valgrind/memcheck.h>
#endif

namespace leafsign {

// Marks a value that comes from secrets, but that anyone can compute from the signature.
inline void Declassify([[maybe_unused]] ByteView value) {
#ifdef LEAFSIGN_MEMCHECK
  VALGRIND_MAKE_MEM_DEFINED(value.data(), value.size());
#endif
}

}  // namespace leafsign
