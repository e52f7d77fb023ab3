#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace nanwatch {

// A flag ("--json", "-o,--output") or, without a dash, a positional argument ("PATH").
struct Option {
  using Target = std::variant<bool*, std::string*, std::vector<std::string>*,
                              std::optional<std::int64_t>*, std::optional<double>*>;

  std::string name;
  Target target;           // Kept alive by the command's `run`.
  std::string value_name;  // Decides what the shell completes: see completion.h.
  std::string help;        // Empty for a flag that nanwatch passes only to itself.
  std::vector<std::string> choices = {};
};

// One subcommand, as plain data so that CLI11 is compiled once and completion can list it.
struct Command {
  std::string name;
  std::string summary;  // Empty for a command that nanwatch runs only for itself.
  std::string examples;
  std::vector<Option> options;
  std::vector<std::string>* after_dashes = nullptr;  // Receives the words after "--".
  std::function<int()> run;                          // Returns the exit status; may throw Error.
  bool never_waits_to_print = false;                 // It runs under a BackgroundConsole.
};

// Whether the command line of the running command has this flag, whatever its value. `name` is as
// in Option.
[[nodiscard]] bool flag_given(const std::string& name);

// Parses the arguments and runs the command they name, which is one of these or `completion`. Bad
// usage and an Error give status 2.
int run_command_line(std::vector<Command> commands, std::vector<std::string> arguments);

}  // namespace nanwatch
