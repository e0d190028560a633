#include "server/state/journal/replacement.h"

#include "server/state/journal/journal.h"

namespace leafsign {
namespace {

// A journal named ASIDE.next is complete, and is about to take over.
constexpr std::string_view kNextSuffix = ".next";

}  // namespace

Status RemoveIncoming(const Directory& data) {
  RETURN_IF_ERROR(data.Remove(LogOf(kIncoming)));
  return data.Remove(kIncoming);
}

std::string NameToSetAside(absl::Time now) {
  return absl::FormatTime("replaced-%Y%m%dT%H%M%E6SZ.db", now, absl::UTCTimeZone());
}

Status ReplaceJournal(const Directory& data, const std::string& aside) {
  RETURN_IF_ERROR(data.Rename(kIncoming, aside + std::string(kNextSuffix)));
  RETURN_IF_ERROR(data.file().Sync());
  return FinishReplacing(data);
}

Status FinishReplacing(const Directory& data) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, data.List());
  for (const std::string& name : names) {
    if (!name.starts_with("replaced-") || !name.ends_with(kNextSuffix)) {
      continue;
    }
    const std::string aside = name.substr(0, name.size() - kNextSuffix.size());
    RETURN_IF_ERROR(UnlessMissing(data.Rename(Journal::kFileName, aside)));
    // The log must go too, or SQLite would apply it to the new journal.
    RETURN_IF_ERROR(UnlessMissing(data.Rename(LogOf(Journal::kFileName), LogOf(aside))));
    RETURN_IF_ERROR(data.file().Sync());
    RETURN_IF_ERROR(data.Rename(name, Journal::kFileName));
    RETURN_IF_ERROR(data.file().Sync());
  }
  return absl::OkStatus();
}

}  // namespace leafsign
