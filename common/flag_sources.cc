#include "common/flag_sources.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <map>
#include <set>

#include "common/arguments.h"
#include "common/config_file.h"

namespace leafsign {
namespace {

struct Setting {
  std::string origin;  // For messages.
  std::vector<std::string> values;
};
using Source = std::map<std::string, Setting>;  // By the flag's name, without its dashes.

std::set<std::pair<const CLI::Option*, const CLI::Option*>>& Yields() {
  static std::set<std::pair<const CLI::Option*, const CLI::Option*>> yields;
  return yields;
}

bool IsSettable(const CLI::Option* option) {
  return !option->get_lnames().empty() && option->get_configurable();
}

std::vector<CLI::Option*> ChosenOptions(CLI::App& command) {
  std::vector<CLI::Option*> options = command.get_options();
  for (CLI::App* child : command.get_subcommands()) {
    std::ranges::copy(ChosenOptions(*child), std::back_inserter(options));
  }
  return options;
}

Source ReadVariables(const std::vector<CLI::Option*>& options) {
  Source source;
  for (const CLI::Option* option : options) {
    for (const std::string& flag : option->get_lnames()) {
      const std::string name =
          "LEAFSIGN_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag, {{"-", "_"}}));
      if (const std::string value = Variable(name); !value.empty()) {
        source[flag] = {name, {value}};
      }
    }
  }
  return source;
}

bool AnyCommandTakes(const CLI::App& command, const std::string& flag) {
  const CLI::Option* option = command.get_option_no_throw("--" + flag);
  return (option != nullptr && IsSettable(option)) ||
         std::ranges::any_of(command.get_subcommands(nullptr),
                             [&](const CLI::App* child) { return AnyCommandTakes(*child, flag); });
}

// False if the node is of a type that no flag has.
bool CollectValues(const toml::node& node, std::vector<std::string>& values) {
  if (const toml::array* array = node.as_array()) {
    return std::ranges::all_of(
        *array, [&](const toml::node& element) { return CollectValues(element, values); });
  }
  if (node.is_string()) {
    values.push_back(node.as_string()->get());
  } else if (node.is_boolean()) {
    values.emplace_back(node.as_boolean()->get() ? "true" : "false");
  } else if (node.is_integer()) {
    values.push_back(std::to_string(node.as_integer()->get()));
  } else {
    return false;
  }
  return true;
}

// One file may serve several commands, each of which takes what it knows.
StatusOr<Source> ReadConfig(const CLI::App& root, const std::string& path,
                            std::span<const std::string_view> tables) {
  ASSIGN_OR_RETURN(const std::string text, ReadConfigFile(path));
  ASSIGN_OR_RETURN(const toml::table table, ParseConfig(text));
  Source source;
  for (const auto& [key, node] : table) {
    const std::string flag =
        absl::StrReplaceAll(absl::AsciiStrToLower(std::string(key.str())), {{"_", "-"}});
    if (std::ranges::count(tables, flag) != 0) {
      continue;
    }
    if (!AnyCommandTakes(root, flag)) {
      return ConfigError(key.source(), "unknown key " + Quoted(key.str()));
    }
    if (source.contains(flag)) {
      return ConfigError(key.source(), Quoted(key.str()) + " is there in another spelling too");
    }
    source[flag].origin = ConfigPlace(key.source());
    if (!CollectValues(node, source[flag].values)) {
      return ConfigError(key.source(),
                         Quoted(key.str()) + " takes text, a whole number or a boolean");
    }
  }
  return source;
}

Status Apply(const Source& source, const std::vector<CLI::Option*>& options) {
  std::vector<CLI::Option*> given;
  std::ranges::remove_copy_if(options, std::back_inserter(given), &CLI::Option::empty);
  for (CLI::Option* option : options) {
    const auto overrules = [&](CLI::Option* other) {
      return other == option || option->get_excludes().contains(other) ||
             Yields().contains({option, other});
    };
    const auto setting = IsSettable(option) ? source.find(option->get_lnames()[0]) : source.end();
    if (setting == source.end() || setting->second.values.empty() ||
        std::ranges::any_of(given, overrules)) {
      continue;
    }
    try {
      for (const std::string& value : setting->second.values) {
        option->add_result(Escaped(value));
      }
      option->run_callback();
    } catch (const CLI::ParseError& error) {
      return Error(Code::kInvalidArgument, "{}: {}", setting->second.origin, error.what());
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string Variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value != nullptr ? value : "";
}

void YieldTo(const CLI::Option* option, const CLI::Option* other) {
  Yields().emplace(option, other);
}

Status FillInFlags(CLI::App& root, const std::string& config_file,
                   std::span<const std::string_view> tables) {
  const std::vector<CLI::Option*> options = ChosenOptions(root);
  RETURN_IF_ERROR(Apply(ReadVariables(options), options));
  ASSIGN_OR_RETURN(const Source config, ReadConfig(root, config_file, tables));
  return Apply(config, options);
}

}  // namespace leafsign
