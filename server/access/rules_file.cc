#include "server/access/rules_file.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "common/config_file.h"
#include "server/access/rules_parser.h"

namespace leafsign {

Status RulesFile::Open(std::string path) {
  path_ = std::move(path);
  return Load(Read());
}

std::shared_ptr<const Rules> RulesFile::rules() const {
  const Lock lock(mutex_);
  return rules_;
}

StatusOr<std::string> RulesFile::Read() const {
  // A pipe would give its rules only once.
  if (std::error_code ignored; std::filesystem::is_other(path_, ignored)) {
    return Error(Code::kInvalidArgument, "the config {} must be a regular file", Quoted(path_));
  }
  return ReadConfigFile(path_);
}

Status RulesFile::Load(const StatusOr<std::string>& text) {
  loaded_ = text;
  RETURN_IF_ERROR(text.status());
  ASSIGN_OR_RETURN(Rules rules, ParseRules(*text));
  const Lock lock(mutex_);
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
