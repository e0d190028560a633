// The kernels on 512-bit vectors. Only this file is compiled with AVX-512.
#include "crypto/lanes/instantiate.h"
#include "crypto/targets.h"
#include "crypto/x86/primitives.h"

namespace leafsign {
namespace {

struct Avx512 : X86Primitives<Avx512> {
  static constexpr size_t kVectorBytes = 64;
  static constexpr bool kRotates = true;

  // The same value, which the compiler cannot regroup with the sum that it goes into.
  template <class Vector>
  [[gnu::always_inline]] static Vector Pinned(Vector x) {
    asm("" : "+v"(x));
    return x;
  }
};

}  // namespace

constinit const CodePath kAvx512Path = Instantiation<Avx512>::Path("avx512");

}  // namespace leafsign
