#include "cli/completion.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <memory>
#include <ranges>

#include "decode/text/catalog.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

// Needs only bash, not the bash-completion package.
constexpr std::string_view kCompleter = R"(
_nanwatch() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offer i
  local command=${COMP_WORDS[1]}
  ((COMP_CWORD > 1)) || command=
  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if ! offer=$(_nanwatch_value "$command $before"); then
    if [[ $word == -* ]]; then
      offer=$(_nanwatch_flags "$command")
    else
      offer=$(_nanwatch_value "$command") || offer=
    fi
  fi
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    offer=/files
    ((i + 1 < COMP_CWORD)) || offer=$(_nanwatch_value "$command --") || offer=/files
    break
  done

  # Readline completes file names itself, and quotes them as they need.
  COMPREPLY=()
  case $offer in
    /files) compopt -o default ;;
    /folders) compopt -o dirnames ;;
    /programs)
      compopt -o default
      [[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
      ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word") ;;
  esac
}
complete -F _nanwatch nanwatch
)";

std::string joined(const std::vector<std::string>& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

std::vector<std::string> parser_names() {
  const Catalog catalog({});
  std::vector<std::string> names;
  for (const Format& format : catalog.formats()) {
    if (!format.is_common()) names.push_back(format.name);
  }
  return names;
}

// Words, or one of the kinds that the script knows, which start with a slash.
std::string offer_for(const Option& option, const std::vector<std::string>& parsers) {
  const std::string& kind = option.value_name;
  if (!option.choices.empty()) return joined(option.choices);
  if (option.name == "--format") return joined(parsers);
  if (kind == "DIR") return "/folders";
  if (kind == "PROGRAM" || kind == "COMMAND") return "/programs";
  const bool file = kind == "FILE" || kind == "LOG" || kind == "PATH";
  return file || !option.name.starts_with('-') ? "/files" : "";
}

std::string case_arm(std::string_view key, std::string_view offer) {
  return fmt::format("    '{}') echo '{}' ;;\n", key, offer);
}

std::string bash_script(const std::vector<Command>& commands) {
  const std::vector<std::string> parsers = parser_names();
  std::vector<std::string> names;
  std::string flags = case_arm("", "--help --version");
  std::string values;
  for (const Command& command : commands) {
    if (command.summary.empty()) continue;
    names.push_back(command.name);
    std::vector<std::string> own = {"--help"};
    for (const Option& option : command.options) {
      if (option.help.empty()) continue;
      if (!option.name.starts_with('-')) {
        values += case_arm(command.name, offer_for(option, parsers));
        continue;
      }
      for (const auto spelling : std::views::split(option.name, ',')) {
        const std::string& flag = own.emplace_back(spelling.begin(), spelling.end());
        if (std::holds_alternative<bool*>(option.target)) continue;
        values += case_arm(command.name + ' ' + flag, offer_for(option, parsers));
      }
    }
    if (command.after_dashes != nullptr) values += case_arm(command.name + " --", "/programs");
    flags += case_arm(command.name, joined(own));
  }
  return fmt::format(R"(# Bash completion for nanwatch, printed by `nanwatch completion bash`.

_nanwatch_flags() {{
  case $1 in
{}  esac
}}

# What follows 'COMMAND FLAG', or what the other arguments of 'COMMAND' are.
_nanwatch_value() {{
  case $1 in
{}{}    *) return 1 ;;
  esac
}}
{})",
                     flags, case_arm("", joined(names)), values, kCompleter);
}

}  // namespace

Command completion_command(const std::vector<Command>& commands) {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print the script that makes the Tab key complete nanwatch's arguments",
          .examples = "  source <(nanwatch completion bash)\n",
          .options = {{"SHELL", shell.get(), "", "The shell (default: bash)", {"bash"}}},
          .run = [shell, &commands] {
            if (!write_all(STDOUT_FILENO, bash_script(commands))) {
              throw Error("cannot write the script: {}", errno_text());
            }
            return 0;
          }};
}

}  // namespace nanwatch
