// What every user of libcrypto's objects needs.
#pragma once

#include <memory>

namespace leafsign {

template <class T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;

// Without this callback, PEM that claims encryption would make libcrypto prompt at the terminal.
inline int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

}  // namespace leafsign
