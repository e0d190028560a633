#include "crypto/kernels.h"

// Here, so that no instruction set's file has a copy of them.
namespace leafsign {

Kernels::Kernels() = default;
Kernels::~Kernels() = default;

void Kernels::CompressInTurn(std::span<const Job> jobs) const {
  for (const Job& job : jobs) {
    Compress({&job, 1}, 2);
  }
}

Hasher::Hasher() = default;
Hasher::~Hasher() = default;

CounterSearch::CounterSearch() = default;
CounterSearch::~CounterSearch() = default;

}  // namespace leafsign
