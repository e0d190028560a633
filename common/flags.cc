#include "common/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <csignal>

#include "common/config_error.h"

namespace leafsign {
namespace {

std::string FlagFor(std::string_view key) {
  return "--" + absl::StrReplaceAll(absl::AsciiStrToLower(std::string(key)), {{"_", "-"}});
}

void ReadVariables(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->nonpositional() && option != command.get_help_ptr() &&
        option != command.get_version_ptr()) {
      const std::string name = absl::StrReplaceAll(option->get_lnames().front(), {{"-", "_"}});
      option->envname("LEAFSIGN_" + absl::AsciiStrToUpper(name));
    }
  }
}

bool AnyCommandTakes(const CLI::App& command, const std::string& flag) {
  return command.get_option_no_throw(flag) != nullptr ||
         std::ranges::any_of(command.get_subcommands(nullptr),
                             [&](const CLI::App* child) { return AnyCommandTakes(*child, flag); });
}

[[noreturn]] void RefuseKey(const toml::key& key, const std::string& problem) {
  throw CLI::ConfigError(MessageOf(ConfigError(key.source(), problem)));
}

std::vector<std::string> Values(const toml::key& key, const toml::node& node) {
  if (const toml::array* array = node.as_array()) {
    std::vector<std::string> values;
    for (const toml::node& element : *array) {
      std::ranges::copy(Values(key, element), std::back_inserter(values));
    }
    return values;
  }
  if (node.is_string()) {
    return {node.as_string()->get()};
  }
  if (node.is_boolean()) {
    return {node.as_boolean()->get() ? "true" : "false"};
  }
  if (node.is_integer()) {
    return {std::to_string(node.as_integer()->get())};
  }
  RefuseKey(key, Quoted(key.str()) + " takes text, a whole number or a boolean");
}

// A flat table of flags. One file may serve several commands, each of which takes what it knows.
class TomlFlags final : public CLI::ConfigBase {
 public:
  TomlFlags(const CLI::App& root, std::span<const std::string_view> tables)
      : root_(root), tables_(tables) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> flags;
    const toml::table table = toml::parse(input);
    for (const auto& [key, node] : table) {
      const std::string flag = FlagFor(key.str());
      if (std::ranges::count(tables_, flag.substr(2)) != 0) {
        continue;
      }
      if (!AnyCommandTakes(root_, flag)) {
        RefuseKey(key, "unknown key " + Quoted(key.str()));
      }
      std::vector<std::string> parents;
      const CLI::App* command = &root_;
      while (command->get_option_no_throw(flag) == nullptr && !command->get_subcommands().empty()) {
        command = command->get_subcommands().front();
        parents.push_back(command->get_name());
      }
      const CLI::Option* option = command->get_option_no_throw(flag);
      if (option != nullptr && secure_getenv(option->get_envname().c_str()) == nullptr) {
        flags.push_back({parents, flag.substr(2), Values(key, node)});
      }
    }
    return flags;
  }

 private:
  const CLI::App& root_;
  std::span<const std::string_view> tables_;
};

}  // namespace

Program::Program(const std::string& name, const std::string& description,
                 std::span<const std::string_view> tables)
    : root_(description, name) {
  root_.set_version_flag("--version", name + " " LEAFSIGN_VERSION);
  root_.set_config("--config", "", "A TOML file whose keys are flags");
  root_.config_formatter(std::make_shared<TomlFlags>(root_, tables));
  root_.get_formatter()->column_width(34);
  root_.require_subcommand(0, 1)->fallthrough();
  CLI::App& completion =
      Add(root_, "completion", "Print a script that makes bash or zsh complete commands", [this] {
        fmt::print("{}", CompletionScript(root_));
        return absl::OkStatus();
      });
  completion.add_option("SHELL", "bash or zsh; the script is the same")
      ->check(CLI::IsMember({"bash", "zsh"}));
  AddExamples(completion, {fmt::format("source <({} completion)", name)});
}

std::string Program::config_file() const { return root_.get_config_ptr()->as<std::string>(); }

CLI::App& Program::Add(CLI::App& parent, const std::string& name, const std::string& description,
                       Action action) {
  CLI::App& command = *parent.add_subcommand(name, description);
  // Only for the chosen command, or variables would fill in the flags of the others too.
  command.preparse_callback([&command](size_t) { ReadVariables(command); });
  command.footer("");  // It would inherit its parent's.
  actions_[&command] = std::move(action);
  return command;
}

Status Program::ParseAndAct(int argc, char** argv) {
  ReadVariables(root_);
  // CLI11 looks at the variables only after it has read the file.
  if (const char* config = secure_getenv("LEAFSIGN_CONFIG"); config != nullptr && *config != '\0') {
    root_.get_config_ptr()->default_str(config)->required();
  }
  try {
    root_.parse(argc, argv);
  } catch (const CLI::Success& request) {
    root_.exit(request);
    return absl::OkStatus();
  } catch (const CLI::ParseError& error) {
    return Error(Code::kInvalidArgument, "{}; see --help", Printable(error.what()));
  } catch (const toml::parse_error& error) {
    return ConfigError(error);
  }
  const CLI::App* command = &root_;
  std::string words = root_.get_name();
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    words += " " + command->get_name();
  }
  const Action& action = actions_[command];
  return action ? action()
                : Error(Code::kInvalidArgument, "a command is needed; see `{} --help`", words);
}

int Program::Run(int argc, char** argv) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  Status status;
  try {
    status = ParseAndAct(argc, argv);
  } catch (const std::exception& error) {
    status = Error(Code::kUnknown, "{}", Printable(error.what()));
  }
  if (std::fflush(stdout) != 0 && status.ok()) {
    status = Error(Code::kUnavailable, "cannot write standard output");
  }
  if (status.ok()) {
    return 0;
  }
  fmt::print(stderr, "{}: {}\n", root_.get_name(), Printable(MessageOf(status)));
  return ReasonOf(status) == kInvalidSignature ? 1 : 2;
}

void AddExamples(CLI::App& command, std::initializer_list<std::string_view> lines) {
  command.footer(fmt::format("Examples:\n  {}", fmt::join(lines, "\n  ")));
}

CLI::Validator Decimal(uint64_t least, uint64_t most) {
  const auto normalise = [=](std::string& text) {
    uint64_t number = 0;
    if (!absl::SimpleAtoi(text, &number)) {
      return Quoted(text) + " is not a whole number";
    }
    if (number < least || number > most) {
      return number < least ? fmt::format("the least is {}", least)
                            : fmt::format("the most is {}", most);
    }
    text = std::to_string(number);
    return std::string();
  };
  return {normalise, ""};
}

}  // namespace leafsign
