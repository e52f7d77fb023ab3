#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "ingest/run_spec.h"
#include "model/verdict.h"

namespace nanwatch {

// Which logs make a run, and how to read them.
struct ReadOptions {
  std::vector<std::string> paths;
  std::string run;
  std::string format;
  std::string rules;
  std::string database;
  std::vector<std::string> parser_folders;
};

// --format, --parsers and --rules.
[[nodiscard]] std::vector<Option> parser_and_rule_options(ReadOptions& options);
// Those, the paths and --run. Each command words its own --db.
[[nodiscard]] std::vector<Option> read_options(ReadOptions& options);

// Loads the parsers and rules. Throws when one of their files is wrong.
[[nodiscard]] RunSpec run_spec_of(const ReadOptions& options);

// Reads the paths to their ends, storing them if there is a database; with no paths, answers from
// the database. The status is kUnknown when nothing was recognised. With `for_each_run`, the
// command that reads runs apart, a folder that plainly holds several is refused.
[[nodiscard]] Verdict read_verdict(const ReadOptions& options, std::string_view for_each_run = {});

// Throws, saying what was tried and what to do, when the status is kUnknown.
void require_recognised(const Verdict& verdict);

}  // namespace nanwatch
