#include "cli/with_config.h"

#include <algorithm>

#include "cli/options/watch_options.h"

namespace nanwatch {
namespace {

ReadOptions configured(const ReadOptions& given, const std::string& file) {
  WatchOptions options{.read = given, .config = file};
  load_config(options);
  ReadOptions read = options.read;
  read.database = given.database;  // The file's belongs to a daemon, and reading would store in it.
  const auto run = std::ranges::find(options.runs, given.run, &ConfiguredRun::name);
  if (given.run.empty() || run == options.runs.end()) return read;
  read = read_options_of(*run, read);
  if (!given.paths.empty()) read.paths = given.paths;
  if (flag_given("--format")) read.format = given.format;
  if (flag_given("--rules")) read.rules = given.rules;
  if (flag_given("--parsers")) read.parser_folders = given.parser_folders;
  return read;
}

}  // namespace

Command with_config(Command command, ReadOptions& read) {
  const auto file = std::make_shared<std::string>();
  command.options.push_back(
      {"--config", file.get(), "FILE", "Take parsers, rules and named runs from this TOML file"});
  command.run = [file, &read, run = std::move(command.run)] {
    if (!file->empty()) read = configured(read, *file);
    return run();
  };
  return command;
}

}  // namespace nanwatch
