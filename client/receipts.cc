#include "client/receipts.h"

namespace leafsign {

Receipts::Receipts(std::string directory, std::string_view server)
    : files_(std::move(directory)), tags_{StateFiles::TagOf(server), "any"} {}

std::string Receipts::Newest(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = entries_.find(key); entry != entries_.end()) {
    return entry->second.receipt;
  }
  for (const std::string& tag : tags_) {
    if (const std::optional<std::string> receipt = files_.Read(key, tag)) {
      return entries_[key].receipt = *receipt;
    }
  }
  return "";
}

void Receipts::Keep(const std::string& key, const std::string& receipt) {
  if (!receipt.empty()) {
    const std::lock_guard lock(mutex_);
    entries_[key] = {receipt, false};
  }
}

Status Receipts::Save() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : entries_) {
    for (const std::string& tag : tags_) {
      const Status written = entry.saved ? absl::OkStatus() : files_.Write(key, tag, entry.receipt);
      if (!written.ok()) {
        return Error(written.code(), "the receipt was not kept: {}; set XDG_STATE_HOME",
                     MessageOf(written));
      }
    }
    entry.saved = true;
  }
  return absl::OkStatus();
}

}  // namespace leafsign
