#include "common/arguments.h"

#include <absl/strings/str_replace.h>
#include <sys/stat.h>

namespace leafsign {
namespace {

constexpr int kAnyNumber = CLI::detail::expected_max_vector_size;

bool IsPositionalList(const CLI::Option* option) {
  return option->get_positional() && option->get_expected_max() == kAnyNumber;
}

bool TakesValue(const CLI::App* command, const std::string& word) {
  const CLI::Option* option = word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
  return option != nullptr
             ? option->get_items_expected_max() > 0
             : command->get_parent() != nullptr && TakesValue(command->get_parent(), word);
}

}  // namespace

std::string Escaped(const std::string& word) {
  return absl::StrReplaceAll(word, {{"%", "%25"}, {"+", "%2B"}, {"[", "%5B"}}) +
         (word.ends_with('=') ? "%00" : "");
}

std::string Unescaped(const std::string& word) {
  return absl::StrReplaceAll(word, {{"%25", "%"}, {"%2B", "+"}, {"%5B", "["}, {"%00", ""}});
}

void UnescapeAllOptions(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    option->transform([](const std::string& word) { return Unescaped(word); });
  }
  for (CLI::App* child : command.get_subcommands([](CLI::App*) { return true; })) {
    UnescapeAllOptions(*child);
  }
}

CLI::Option* AddList(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                     const std::string& help) {
  CLI::Option* option = command.add_option(name, help)->type_name("TEXT")->take_all();
  if (option->get_positional()) {
    // A list that is never complete keeps the words after `--` from going to the parent command.
    option->expected(kAnyNumber, kAnyNumber);
  }
  return option->each([&values](const std::string& value) { values.push_back(value); });
}

CLI::Option* AddOptional(CLI::App& command, const std::string& name,
                         std::optional<std::string>& value, const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&value](const std::string& given) { value = given; }, help);
}

Status CheckNoFlagIsAFile(const CLI::App& command, const std::vector<std::string>& words) {
  if (command.get_options(IsPositionalList).empty()) {
    return absl::OkStatus();
  }
  bool is_value = false;
  for (const std::string& word : words) {
    if (struct stat facts = {};
        word.starts_with('-') && word != "-" && lstat(word.c_str(), &facts) == 0) {
      return Error(Code::kInvalidArgument,
                   "{} is both a flag and a file here; write ./ in front of files, or put -- "
                   "before them",
                   Quoted(word));
    }
    if (word == "--" && !is_value) {
      break;
    }
    is_value = !is_value && TakesValue(&command, word);
  }
  return absl::OkStatus();
}

}  // namespace leafsign
