#include "api/limits.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace leafsign {

Status CheckKeyName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongestKeyName || !std::ranges::all_of(name, allowed)) {
    return Error(Code::kInvalidArgument,
                 "{} is not a key name; use 1 to {} characters of A-Za-z0-9._-", Quoted(name),
                 kLongestKeyName);
  }
  return absl::OkStatus();
}

Status CheckRequestId(std::string_view id) {
  if (id.size() > kLongestRequestId) {
    return Error(Code::kInvalidArgument, "the request ID has {} bytes, over the limit of {}",
                 id.size(), kLongestRequestId);
  }
  return absl::OkStatus();
}

Status CheckMessage(bool present, std::string_view message) {
  if (!present) {
    return Error(Code::kInvalidArgument,
                 "the request has no `message`; it may be empty, but not missing");
  }
  if (message.size() > kLargestMessage) {
    return Error(Code::kInvalidArgument,
                 "the message is over the limit of 4 MiB for one call; stream it");
  }
  return absl::OkStatus();
}

Status CheckBatchSize(size_t items) {
  if (items > kLargestBatch) {
    return Error(Code::kInvalidArgument, "the batch has {} items, over the limit of {}", items,
                 kLargestBatch);
  }
  return absl::OkStatus();
}

Status CheckResponseSize(size_t size) {
  if (size > kLargestResponse) {
    return Error(Code::kInvalidArgument,
                 "the response could have {} bytes, over the limit of 4 MiB; send fewer items",
                 size);
  }
  return absl::OkStatus();
}

Status CheckBundleSize(size_t size) {
  if (size > kLargestBundle) {
    return Error(Code::kInvalidArgument, "the bundle is over the limit of 256 MiB");
  }
  return absl::OkStatus();
}

}  // namespace leafsign
