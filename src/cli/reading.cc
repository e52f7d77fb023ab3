#include "cli/reading.h"

#include "ingest/one_shot.h"
#include "ingest/parsers_and_rules.h"
#include "ingest/sweep/each_run.h"
#include "util/terminal.h"
#include "util/text.h"

namespace nanwatch {

std::vector<Option> parser_and_rule_options(ReadOptions& options) {
  return {
      {"--format", &options.format, "NAME", "Use this parser instead of detecting one"},
      {"--parsers", &options.parser_folders, "DIR", "Also load the parser files in this folder"},
      {"--rules", &options.rules, "FILE", "Change thresholds and actions, or add rules"}};
}

std::vector<Option> read_options(ReadOptions& options) {
  std::vector<Option> all = {
      {"PATH", &options.paths, "",
       "Logs: files, folders, quoted globs, compressed files, or - for stdin"},
      {"--run", &options.run, "NAME", "The run's name (default: from the first folder or file)"}};
  for (Option& option : parser_and_rule_options(options)) all.push_back(std::move(option));
  return all;
}

RunSpec run_spec_of(const ReadOptions& options) {
  return {.name = options.run.empty() ? guess_run_name(options.paths) : options.run,
          .paths = options.paths,
          .name_is_guess = options.run.empty(),
          .parsers_and_rules = std::make_shared<const ParsersAndRules>(
              ParsersAndRules::Options{options.parser_folders, options.format, options.rules})};
}

Verdict read_verdict(const ReadOptions& options, std::string_view for_each_run) {
  if (options.paths.empty() && options.database.empty()) {
    throw Error("there is nothing to read\n  fix: name a log or a folder, or a database with --db");
  }
  const RunSpec spec = run_spec_of(options);
  if (options.paths.empty()) return read_stored(spec, options.database);
  if (!for_each_run.empty()) doubt_one_run(spec, for_each_run);
  FileSystem files;
  ProgressBar bar("reading");
  return read_to_end(spec, options.database, files,
                     [&](std::uint64_t done, std::uint64_t total) { bar.update(done, total); });
}

void require_recognised(const Verdict& verdict) {
  if (verdict.latest().status != Status::kUnknown) return;
  const InputCounts& input = verdict.input;
  std::string text = input.lines == 0
                         ? "there is no text to read: the logs are empty, or nothing here is a log"
                         : fmt::format("no training line recognised in {} of {}",
                                       counted(input.lines, "line"), counted(input.files, "file"));
  for (const Finding& finding : verdict.latest().findings)
    text += "\n  " + printable(finding.summary);
  if (!verdict.unrecognised_example.empty())
    text += "\n  tried " + printable(verdict.unrecognised_example);
  if (input.lines > 0) {
    text +=
        "\n  fix: if this is a training log, write a parser file for it (docs/parsers.md) and pass"
        "\n       --parsers DIR; `nanwatch check --explain LOG` shows what each line matches";
  }
  throw Error("{}", text);
}

}  // namespace nanwatch
