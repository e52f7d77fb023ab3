#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/commands.h"
#include "cli/options/watch_options.h"
#include "decode/text/found_entry.h"
#include "ingest/parsers_and_rules.h"
#include "render/explain.h"
#include "util/text.h"

namespace nanwatch {
namespace {

struct CheckOptions {
  WatchOptions watch;
  std::vector<std::string> explain;
  bool send_test = false;
};

// Remembers what it has checked: most runs of a configuration share their parsers and rules.
class Checker {
 public:
  bool passes(const ReadOptions& read) {
    bool pass = true;
    (void)run_spec_of(read);  // Throws for a wrong file or format.
    // Every parser competes for each sample, whichever the runs have chosen.
    const Catalog catalog({.folders = read.parser_folders});
    for (const Format& format : catalog.formats()) {
      const std::vector<std::string> failures = run_samples(catalog, format);
      std::string text =
          fmt::format("{:<7}parser {}: {}\n", failures.empty() ? "ok" : "FAILED",
                      printable(format.name), counted(std::ssize(format.samples), "sample"));
      for (const std::string& failure : failures) text += "       " + printable(failure) + '\n';
      say_once(text);
      pass = pass && failures.empty();
    }
    if (!read.rules.empty()) say_once(fmt::format("ok     rules {}\n", printable(read.rules)));
    return pass;
  }

 private:
  void say_once(const std::string& text) {
    if (said_.insert(text).second) fmt::print("{}", text);
  }

  std::set<std::string> said_;
};

int check(CheckOptions& options) {
  WatchOptions& watch = options.watch;
  load_config(watch);
  if (!options.explain.empty()) {
    watch.read.paths = options.explain;
    return explain_logs(run_spec_of(watch.read)) ? 0 : 2;
  }
  check_watch_options(watch);
  check_serve_options(watch.serve);

  Checker checker;
  bool pass = checker.passes(watch.read);
  for (const ConfiguredRun& run : watch.runs) {
    pass = checker.passes(read_options_of(run, watch.read)) && pass;
  }
  if (!watch.config.empty()) {
    const std::ptrdiff_t named = std::ranges::count(watch.runs, "", &ConfiguredRun::folders);
    fmt::print("ok     configuration {}: {}, {}, {}\n", printable(watch.config),
               counted(named, "run"), counted(std::ssize(watch.runs) - named, "folder pattern"),
               counted(std::ssize(destinations_of(watch.alerts)), "alert destination"));
  }
  if (options.send_test) pass = send_test(watch.alerts) && pass;
  return pass ? 0 : 2;
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  std::vector<Option> flags = parser_and_rule_options(options->watch.read);
  flags.insert(
      flags.end(),
      {{"--config", &options->watch.config, "FILE", "Check this file, and all that it names"},
       {"--explain", &options->explain, "LOG",
        "Show what each line matches, and which attempt each log is in; a folder or several"},
       {"--send-test", &options->send_test, "", "Send a test alert to every destination"}});
  std::ranges::move(alert_options(options->watch.alerts), std::back_inserter(flags));
  return {.name = "check",
          .summary = "Validate parsers, rules and configuration, and try alerts",
          .examples =
              "  nanwatch check --parsers my-parsers --rules rules.toml\n"
              "  nanwatch check --parsers my-parsers --explain train.log\n"
              "  nanwatch check --send-test --slack @slack-url\n"
              "  nanwatch check --config nanwatch.toml --send-test\n\n"
              "Exit status: 0, or 2 when anything is wrong or a test alert is not delivered.",
          .options = std::move(flags),
          .run = [options] { return check(*options); }};
}

}  // namespace nanwatch
