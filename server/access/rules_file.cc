#include "server/access/rules_file.h"

#include <spdlog/spdlog.h>

#include "common/file.h"
#include "server/access/rules_parser.h"

namespace leafsign {

Status RulesFile::Open(std::string path) {
  path_ = std::move(path);
  return Load(Read());
}

std::shared_ptr<const Rules> RulesFile::rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

StatusOr<std::string> RulesFile::Read() const {
  constexpr size_t kLargestFile = size_t{4} << 20;
  if (path_.empty()) {
    return "";
  }
  ASSIGN_OR_RETURN(const File file, File::Open(path_, O_RDONLY | O_NONBLOCK));
  ASSIGN_OR_RETURN(const struct stat facts, file.Stat());
  if (!S_ISREG(facts.st_mode) || std::cmp_greater(facts.st_size, kLargestFile)) {
    return Error(Code::kInvalidArgument, "the config {} must be a regular file of at most 4 MiB",
                 Quoted(path_));
  }
  return file.ReadUpTo(kLargestFile);
}

Status RulesFile::Load(const StatusOr<std::string>& text) {
  loaded_ = text;
  RETURN_IF_ERROR(text.status());
  ASSIGN_OR_RETURN(Rules rules, ParseRules(*text));
  const std::lock_guard lock(mutex_);
  rules_ = std::make_shared<const Rules>(std::move(rules));
  return absl::OkStatus();
}

void RulesFile::LoadAndLog(const StatusOr<std::string>& text) {
  const Status status = Load(text);
  sound_ = status.ok();
  if (sound_) {
    spdlog::info("reloaded the access rules");
  } else {
    spdlog::error("keeping the former access rules: {}", MessageOf(status));
  }
}

void RulesFile::Reload() { LoadAndLog(Read()); }

void RulesFile::Poll() {
  const StatusOr<std::string> earlier = std::exchange(polled_, Read());
  if (polled_ == earlier && polled_ != loaded_) {
    LoadAndLog(polled_);
  }
}

}  // namespace leafsign
