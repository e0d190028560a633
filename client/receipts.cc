#include "client/receipts.h"

#include "api/limits.h"
#include "common/pending_file.h"
#include "crypto/hasher.h"

namespace leafsign {
namespace {

constexpr size_t kLongestReceipt = 1024;

}  // namespace

Receipts::Receipts(std::string directory, std::string_view server)
    : directory_(std::move(directory)),
      server_tag_(Hex(AsString(Sha256Of({AsBytes(server)}))).substr(0, 16)) {}

// The second file serves a store that comes back under another address.
std::vector<std::string> Receipts::PathsOf(const std::string& key) const {
  if (directory_.empty() || !CheckKeyName(key).ok()) {
    return {};
  }
  return {fmt::format("{}/{}@{}", directory_, key, server_tag_),
          fmt::format("{}/{}@any", directory_, key)};
}

std::string Receipts::Newest(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = entries_.find(key); entry != entries_.end()) {
    return entry->second.receipt;
  }
  for (const std::string& path : PathsOf(key)) {
    if (const StatusOr<File> file = File::Open(path, O_RDONLY); file.ok()) {
      return entries_[key].receipt = file->ReadUpTo(kLongestReceipt).value_or("");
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

Status Receipts::Write(const std::string& key, const std::string& receipt) const {
  for (const std::string& path : PathsOf(key)) {
    RETURN_IF_ERROR(MakeDirectories(directory_));
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path, S_IRUSR | S_IWUSR));
    RETURN_IF_ERROR(file.Finish(receipt));
  }
  return absl::OkStatus();
}

Status Receipts::Save() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : entries_) {
    if (const Status written = entry.saved ? absl::OkStatus() : Write(key, entry.receipt);
        !written.ok()) {
      return Error(written.code(), "the receipt was not kept: {}; set XDG_STATE_HOME",
                   MessageOf(written));
    }
    entry.saved = true;
  }
  return absl::OkStatus();
}

}  // namespace leafsign
