#include "common/completion.h"

#include <fmt/ranges.h>

#include <map>

namespace leafsign {
namespace {

std::map<const CLI::Option*, std::string>& Sources() {
  static std::map<const CLI::Option*, std::string> sources;
  return sources;
}

std::string ValuesOf(const CLI::Option* option) {
  const auto source = Sources().find(option);
  return source == Sources().end()
             ? ""
             : fmt::format("$({} 2>/dev/null | awk 'NR > 1 {{ print $1 }}')", source->second);
}

struct Cases {
  std::vector<std::string> paths;
  std::string text;  // They match "PATH:PREVIOUS WORD:CURRENT WORD".

  void Add(const CLI::App& command, const std::string& path,
           std::vector<const CLI::Option*> flags) {
    paths.push_back(fmt::format("'{}'", path));
    std::string words;
    for (const CLI::Option* option : command.get_options()) {
      if (option->nonpositional()) {
        flags.push_back(option);
      } else {
        words += ValuesOf(option);
      }
    }
    std::string names;
    for (const CLI::Option* flag : flags) {
      names += " --" + flag->get_lnames().front();
      if (flag->get_items_expected_max() > 0) {
        Case(fmt::format("'{}:--{}:'*", path, flag->get_lnames().front()), ValuesOf(flag));
      }
    }
    for (const CLI::App* child : command.get_subcommands(nullptr)) {
      words += " " + child->get_name();
      Add(*child, path + " " + child->get_name(), flags);
    }
    Case(fmt::format("'{}:'*:-*", path), names);
    Case(fmt::format("'{}:'*", path), words);
  }

  void Case(const std::string& pattern, const std::string& words) {
    text += fmt::format("    {}) offers=\"{}\" ;;\n", pattern, words);
  }
};

}  // namespace

CLI::Option* CompleteFrom(CLI::Option* option, const std::string& command) {
  Sources()[option] = command;
  return option;
}

std::string CompletionScript(const CLI::App& root) {
  Cases cases;
  cases.Add(root, root.get_name(), {});
  return fmt::format(
      R"sh([ -z "${{ZSH_VERSION-}}" ] || {{ autoload -U bashcompinit && bashcompinit; }}
_{0}() {{
  local chosen={0} offers= i current=${{COMP_WORDS[COMP_CWORD]}}
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$chosen ${{COMP_WORDS[i]}}" in
      {1}) chosen+=" ${{COMP_WORDS[i]}}" ;;
    esac
  done
  case "$chosen:${{COMP_WORDS[COMP_CWORD - 1]}}:$current" in
{2}  esac
  # compgen would expand whatever a daemon calls its keys.
  COMPREPLY=($(compgen -W "$(printf %s "$offers" | tr -c 'A-Za-z0-9._/+-' ' ')" -- "$current"))
}}
complete -o default -F _{0} {0}
)sh",
      root.get_name(), fmt::join(cases.paths, " | "), cases.text);
}

}  // namespace leafsign
