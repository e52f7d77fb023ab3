#include <CLI/CLI.hpp>
#include <algorithm>
#include <ranges>
#include <set>

#include "cli/command.h"
#include "cli/completion.h"
#include "util/console.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr int kUsageStatus = 2;

std::set<std::string>& given_flags() {
  static std::set<std::string> names;
  return names;
}

bool is_url(std::string_view word) {
  return word.find("http://") != word.npos || word.find("https://") != word.npos;
}

// A webhook's URL is its secret.
std::string without_urls(const std::string& message) {
  std::string text;
  for (const auto part : std::views::split(message, ' ')) {
    const std::string_view word(part.begin(), part.end());
    if (!text.empty()) text += ' ';
    text += is_url(word) ? "(a URL)" : word;
  }
  return text;
}

CLI::Option* bind(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag(option.name, *target, option.help);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::string* target) {
  return app.add_option(option.name, *target, option.help);
}

CLI::Option* bind(CLI::App& app, const Option& option, std::vector<std::string>* target) {
  // A repeatable flag takes one value each time, or it would swallow the paths after it.
  const bool paths = !option.name.starts_with('-');
  CLI::Option* added = app.add_option(option.name, *target, option.help)->allow_extra_args(paths);
  if (!paths) return added;
  return added->check([](const std::string& path) {
    return is_url(path) ? "a URL is no path; each destination needs a flag of its own" : "";
  });
}

template <typename Number>
CLI::Option* bind(CLI::App& app, const Option& option, std::optional<Number>* target) {
  return app.add_option_function<Number>(
      option.name, [target](const Number& value) { *target = value; }, option.help);
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* sub = app.add_subcommand(command.name, command.summary);
  if (command.summary.empty()) sub->group("");
  if (!command.examples.empty()) sub->footer("Examples:\n" + command.examples);
  for (const Option& option : command.options) {
    CLI::Option* added =
        std::visit([&](auto* target) { return bind(*sub, option, target); }, option.target);
    added->type_name(option.value_name);
    if (option.help.empty()) added->group("");
    if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  }
}

void note_given_flags(const CLI::App& parsed, const Command& command) {
  for (const Option& option : command.options) {
    if (parsed.count(option.name.substr(0, option.name.find(','))) > 0)
      given_flags().insert(option.name);
  }
}

int fail(std::string_view message) {
  std::string text = "nanwatch: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += printable(std::string_view(line.begin(), line.end())) + '\n';
  }
  print_to_stderr(std::move(text));
  return kUsageStatus;
}

}  // namespace

bool flag_given(const std::string& name) { return given_flags().contains(name); }

int run_command_line(std::vector<Command> commands, std::vector<std::string> arguments) {
  commands.push_back(completion_command(commands));
  CLI::App app("Says when, where and why a training run went NaN.", "nanwatch");
  app.set_version_flag("--version", "nanwatch " NANWATCH_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Start with: nanwatch why LOG...\nEach command has its own --help, with examples.");
  for (const Command& command : commands) {
    add_command(app, command);
    if (command.after_dashes == nullptr || arguments.empty() || arguments[0] != command.name) {
      continue;
    }
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end()) command.after_dashes->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  std::optional<BackgroundConsole> console;
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
    for (const Command& command : commands) {
      if (!app.got_subcommand(command.name)) continue;
      note_given_flags(*app.get_subcommand(command.name), command);
      if (command.never_waits_to_print) console.emplace();
      return command.run();
    }
    std::fputs(app.help().c_str(), stderr);
    return kUsageStatus;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& problem) {
    return fail(without_urls(problem.what()) + "\n  fix: see --help");
  } catch (const std::exception& problem) {
    return fail(problem.what());
  }
}

}  // namespace nanwatch
