// Run under Valgrind. It generates a key and signs with each way of hashing, with the secret seeds
// marked as undefined, so that any branch or index that depends on them is reported.
#include <valgrind/memcheck.h>

#include "crypto/check.h"
#include "crypto/dispatch.h"
#include "crypto/practice_key.h"
#include "tests/support/random.h"
#include "tests/support/sets.h"

namespace leafsign {
namespace {

// Two layers of small trees run all the code that tall ones do.
Algorithm Shrunk(Algorithm algorithm) {
  algorithm.layers = 2;
  algorithm.height = 4;
  algorithm.fors_height = std::min(algorithm.fors_height, 3U);
  return algorithm;
}

void Exercise(const Algorithm& algorithm, const CodePath& path) {
  Bytes seeds = SeededBytes(algorithm.seeds_size(), 1);
  VALGRIND_MAKE_MEM_UNDEFINED(seeds.data(), seeds.size() - algorithm.public_seed_size());
  PracticeKey signer(algorithm, path, std::move(seeds), 1);
  const PublicKey key = signer.Generate().value();
  LEAFSIGN_CHECK(signer.SignAny(key, 1, SeededBytes(200, 2)).ok());
  if (CanBeRapid(algorithm)) {
    signer.FindCounter(key, 2, SeededBytes(200, 2), 5);
  }
}

// The control: Valgrind must object to this.
void Leak() {
  Bytes secret = SeededBytes(256, 1);
  VALGRIND_MAKE_MEM_UNDEFINED(secret.data(), 1);
  const volatile uint8_t* table = secret.data();
  secret[1] = table[secret[0]];
  fmt::print("{}\n", secret[1]);
}

}  // namespace
}  // namespace leafsign

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    leafsign::Leak();
    return 0;
  }
  for (const leafsign::CodePath& path : leafsign::AvailableCodePaths()) {
    const auto sets = leafsign::OneSetForEachKernel();
    for (const leafsign::Algorithm* algorithm : sets) {
      leafsign::Exercise(leafsign::Shrunk(*algorithm), path);
    }
    fmt::print("{}: {} sets\n", path.name, sets.size());
  }
}
