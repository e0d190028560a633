#include "api/share_list.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

namespace leafsign {

Status CheckShare(uint32_t number) {
  return number < kShares
             ? absl::OkStatus()
             : Error(Code::kInvalidArgument, "there is no share {}; they are numbered 0 to {}",
                     number, kShares - 1);
}

std::string ListShares(const std::vector<int>& shares) {
  std::string text;
  for (size_t first = 0, last = 0; first < shares.size(); first = ++last) {
    while (last + 1 < shares.size() && shares[last + 1] == shares[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", text.empty() ? "" : ",", shares[first]);
    text += last > first ? fmt::format("-{}", shares[last]) : "";
  }
  return text.empty() ? "none" : text;
}

StatusOr<std::vector<int>> ParseShares(const std::string& text) {
  std::vector<int> shares;
  for (const absl::string_view range : absl::StrSplit(text, ',')) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, absl::MaxSplits('-', 1));
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        first > last || last >= kShares) {
      return Error(Code::kInvalidArgument,
                   "{} is not a list of shares from 0 to {}, such as 12-23,31", Quoted(text),
                   kShares - 1);
    }
    while (first <= last) {
      shares.push_back(first++);
    }
  }
  return shares;
}

}  // namespace leafsign
