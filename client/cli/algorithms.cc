#include "api/describe.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "crypto/catalogue.h"

namespace leafsign {
namespace {

struct Filter {
  std::vector<std::string> words;
};

bool Matches(const v1::Algorithm& algorithm, const Filter& filter) {
  const std::string facts =
      NormalName(fmt::format("{} {} {}", algorithm.name(), algorithm.status(),
                             algorithm.stateful() ? "stateful" : "stateless"));
  return std::ranges::all_of(filter.words, [&](const std::string& word) {
    return facts.find(NormalName(word)) != std::string::npos;
  });
}

std::string Capacity(const v1::Algorithm& algorithm) {
  return algorithm.stateful() ? fmt::format("2^{}", std::countr_zero(algorithm.capacity()))
                              : "stateless";
}

Status ListAlgorithms(Session& session, const Filter& filter) {
  v1::ListAlgorithmsResponse chosen;
  Rows rows = {{"NAME", "STATUS", "PUBLIC KEY", "SIGNATURE", "CAPACITY"}};
  const v1::ListAlgorithmsResponse all = DescribeCatalogue();
  for (const v1::Algorithm& algorithm : all.algorithms()) {
    if (Matches(algorithm, filter)) {
      *chosen.add_algorithms() = algorithm;
      rows.push_back({algorithm.name(), algorithm.status(),
                      fmt::format("{} B", algorithm.public_key_size()),
                      fmt::format("{} B", algorithm.signature_size()), Capacity(algorithm)});
    }
  }
  if (chosen.algorithms().empty()) {
    return Error(Code::kNotFound, "no algorithm matches; give fewer words");
  }
  return session.Report(chosen, Table(rows));
}

}  // namespace

void AddAlgorithmCommands(Session& session) {
  auto [command, filter] = session.Add(session.root(), "algorithms",
                                       "List the parameter sets; needs no daemon", ListAlgorithms);
  AddList(command, "WORD", filter.words,
          "Parts of a name or status, \"stateful\" or \"stateless\"; all must match");
  AddExamples(command, {"leafsign algorithms lsh stateful"});
}

}  // namespace leafsign
