#include "client/state_files.h"

#include "api/limits.h"
#include "common/pending_file.h"
#include "crypto/hasher.h"

namespace leafsign {

std::string StateFiles::TagOf(std::string_view server) {
  return Hex(AsString(Sha256Of({AsBytes(server)}))).substr(0, 16);
}

std::optional<std::string> StateFiles::PathOf(const std::string& key, std::string_view tag) const {
  if (directory_.empty() || !CheckKeyName(key).ok()) {
    return std::nullopt;
  }
  return fmt::format("{}/{}@{}", directory_, key, tag);
}

std::optional<std::string> StateFiles::Read(const std::string& key, std::string_view tag) const {
  constexpr size_t kLargestFile = 1024;
  const StatusOr<File> file = File::Open(PathOf(key, tag).value_or(""), O_RDONLY);
  return file.ok() ? std::optional(file->ReadUpTo(kLargestFile).value_or("")) : std::nullopt;
}

Status StateFiles::Write(const std::string& key, std::string_view tag,
                         std::string_view bytes) const {
  const std::optional<std::string> path = PathOf(key, tag);
  if (!path) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(MakeDirectories(directory_));
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(*path, S_IRUSR | S_IWUSR));
  return file.Finish(bytes);
}

}  // namespace leafsign
