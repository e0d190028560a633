// Explores each world, and prints a counterexample if it finds one.
// Usage: rules_checker [WORLD]. Given a world, it explores that alone, and counts only harm: a
// transition that breaks an invariant goes ahead.
#include <cstdio>

#include "tests/rules/worlds.h"

int main(int argc, char** argv) {
  using namespace leafsign::checker;
  for (const auto& explorations : {FileExplorations(), AnchorExplorations(), EtcdExplorations()}) {
    for (const Exploration& exploration : explorations) {
      if (argc > 1 && exploration.name != argv[1]) {
        continue;
      }
      const Findings findings = exploration.run(/*invariants=*/argc == 1);
      std::printf("%s: %zu states\n%s", exploration.name.c_str(), findings.states,
                  findings.counterexample.c_str());
      (void)std::fflush(stdout);
      if (!findings.counterexample.empty()) {
        return 1;
      }
    }
  }
  return 0;
}
