#include "common/status.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace leafsign {
namespace {

constexpr const char* kReasonPayload = "leafsign/reason";
constexpr size_t kLongestQuote = 300;

}  // namespace

std::string MessageOf(const Status& status) { return std::string(status.message()); }

Status UnlessMissing(const Status& status) {
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

Status WithReason(Status status, std::string_view reason) {
  status.SetPayload(kReasonPayload, absl::Cord(absl::string_view(reason.data(), reason.size())));
  return status;
}

std::string ReasonOf(const Status& status) {
  return std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord()));
}

std::string Quoted(std::string_view text) {
  return fmt::format("{:?}{}", text.substr(0, kLongestQuote),
                     text.size() > kLongestQuote ? "..." : "");
}

std::string Printable(std::string_view text) {
  const std::string escaped = fmt::format("{:?}", text);
  return absl::StrReplaceAll(escaped.substr(1, escaped.size() - 2),
                             {{R"(\")", "\""}, {R"(\\)", "\\"}});
}

}  // namespace leafsign
