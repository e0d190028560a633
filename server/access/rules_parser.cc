#include "server/access/rules_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include "api/limits.h"
#include "common/config_file.h"
#include "crypto/bytes.h"

namespace leafsign {
namespace {

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

// One table's values, by their keys in lower case.
class Fields {
 public:
  static StatusOr<Fields> Of(const toml::node& table, const std::set<std::string>& known) {
    Fields fields(table);
    for (const auto& [key, value] : *table.as_table()) {
      if (!known.contains(Lower(key)) || !fields.values_.emplace(Lower(key), &value).second) {
        return ConfigError(value.source(),
                           fmt::format("unexpected key {}; this table takes {}, and flags go above "
                                       "the first table",
                                       Quoted(key), fmt::join(known, ", ")));
      }
    }
    return fields;
  }

  bool Has(const std::string& key) const { return values_.contains(key); }

  Status Refuse(const std::string& key, std::string_view wanted) const {
    return ConfigError((Has(key) ? *values_.at(key) : table_).source(),
                       fmt::format("`{}` must be {}", key, wanted));
  }

  template <class T>
  std::optional<T> One(const std::string& key) const {
    return Has(key) ? values_.at(key)->value_exact<T>() : std::nullopt;
  }

  // A single text counts as a list. Anything else gives an empty one.
  std::vector<std::string> Texts(const std::string& key) const {
    if (const auto text = One<std::string>(key)) {
      return {*text};
    }
    std::vector<std::string> texts;
    if (Has(key) && values_.at(key)->is_homogeneous(toml::node_type::string) &&
        values_.at(key)->is_array()) {
      for (const toml::node& element : *values_.at(key)->as_array()) {
        texts.push_back(element.as_string()->get());
      }
    }
    return texts;
  }

 private:
  explicit Fields(const toml::node& table) : table_(table) {}

  const toml::node& table_;
  std::map<std::string, const toml::node*> values_;
};

Status ReadSubjects(const Fields& fields, Rules::Subjects& subjects) {
  subjects.keys = fields.Texts("keys");
  const auto is_key_pattern = [](const std::string& pattern) {
    return CheckKeyName(absl::StrReplaceAll(pattern, {{"*", "_"}})).ok();
  };
  if (subjects.keys.empty() || !std::ranges::all_of(subjects.keys, is_key_pattern)) {
    return fields.Refuse("keys", "a list of key names, in which * stands for any text");
  }
  for (const std::string& pattern : fields.Texts("callers")) {
    const std::string lower = Lower(pattern);
    const std::string kind = lower.substr(0, lower.find(':') + 1);
    const bool cased = kind == "token:" || kind == "uri:";
    if (!(cased || kind == "dns:" || lower == kLocalCaller || lower == "*") ||
        !std::ranges::all_of(pattern, absl::ascii_isgraph)) {
      subjects.callers.clear();
      break;
    }
    // Only * is special.
    subjects.callers.push_back(absl::StrReplaceAll(
        cased ? kind + pattern.substr(kind.size()) : lower, {{"[", "[[]"}, {"?", "[?]"}}));
  }
  return subjects.callers.empty()
             ? fields.Refuse("callers", "a list of token:NAME, uri:URI, dns:NAME, local or *")
             : absl::OkStatus();
}

Status ReadToken(const toml::node& table, Rules& rules) {
  ASSIGN_OR_RETURN(const Fields fields, Fields::Of(table, {"name", "sha256"}));
  const std::string name = fields.One<std::string>("name").value_or("");
  const std::string hash = FromHex(fields.One<std::string>("sha256").value_or("")).value_or("");
  if (!CheckKeyName(name).ok()) {
    return fields.Refuse("name", "1 to 128 characters of A-Za-z0-9._-");
  }
  if (hash.size() != 32 || !rules.tokens.emplace(hash, "token:" + name).second) {
    return fields.Refuse("sha256", "64 hexadecimal digits that no other token has");
  }
  return absl::OkStatus();
}

Status ReadGrant(const toml::node& table, Rules& rules) {
  ASSIGN_OR_RETURN(const Fields fields, Fields::Of(table, {"callers", "keys", "roles"}));
  Rules::Grant& grant = rules.grants.emplace_back();
  RETURN_IF_ERROR(ReadSubjects(fields, grant));
  for (const std::string& role : fields.Texts("roles")) {
    grant.roles.insert(
        static_cast<AccessRole>(std::ranges::find(kRoleNames, Lower(role)) - kRoleNames.begin()));
  }
  return grant.roles.empty() || *grant.roles.rbegin() > AccessRole::kAdmin
             ? fields.Refuse("roles", "a list of verify, sign or admin")
             : absl::OkStatus();
}

// Such as "90m", "7d" or "1d12h". Abseil knows no days, so they are read as hours and multiplied.
bool ParsePeriod(const std::string& text, absl::Duration& period) {
  const size_t mark = text.find('d');
  const bool has_days = mark != std::string::npos;
  const std::string rest = has_days ? text.substr(mark + 1) : text;
  absl::Duration days;
  if ((has_days && (text.find_first_not_of("0123456789.") != mark ||
                    !absl::ParseDuration(text.substr(0, mark) + "h", &days))) ||
      !absl::ParseDuration(rest.empty() ? "0" : rest, &period) || rest.starts_with('-')) {
    return false;
  }
  period += 24 * days;
  return period >= absl::Seconds(1);
}

Status ReadLimit(const toml::node& table, Rules& rules) {
  ASSIGN_OR_RETURN(const Fields fields,
                   Fields::Of(table, {"callers", "keys", "signatures", "period"}));
  Rules::Limit& limit = rules.limits.emplace_back();
  RETURN_IF_ERROR(ReadSubjects(fields, limit));
  const int64_t signatures = fields.One<int64_t>("signatures").value_or(-1);
  if (signatures < 0) {
    return fields.Refuse("signatures", "a whole number");
  }
  limit.quota.signatures = signatures;
  if (fields.Has("period") &&
      !ParsePeriod(Lower(fields.One<std::string>("period").value_or("")), limit.quota.period)) {
    return fields.Refuse("period", R"(a time in d, h, m or s, such as "7d" or "90m")");
  }
  return absl::OkStatus();
}

}  // namespace

StatusOr<Rules> ParseRules(std::string_view toml) {
  ASSIGN_OR_RETURN(const toml::table file, ParseConfig(toml));
  constexpr std::array kReaders = {ReadToken, ReadGrant, ReadLimit};
  Rules rules;
  for (const auto& [key, node] : file) {
    const size_t kind = std::ranges::find(kRuleTables, Lower(key)) - kRuleTables.begin();
    if (kind == kRuleTables.size() && !node.is_table() && !node.is_array_of_tables()) {
      continue;  // A flag.
    }
    if (kind == kRuleTables.size() || !node.is_array_of_tables()) {
      return ConfigError(node.source(), "the only tables are [[token]], [[allow]] and [[quota]]");
    }
    for (const toml::node& table : *node.as_array()) {
      RETURN_IF_ERROR(kReaders.at(kind)(table, rules));
    }
  }
  return rules;
}

}  // namespace leafsign
