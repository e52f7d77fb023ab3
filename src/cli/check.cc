#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/explain.h"
#include "parse/description.h"
#include "util/text.h"

namespace nanwatch {
namespace {

struct CheckOptions {
  Catalog::Options parsers;
  std::string explain;
};

bool samples_pass(const Catalog& catalog) {
  bool pass = true;
  for (const Format& format : catalog.formats()) {
    const std::vector<std::string> failures = run_samples(catalog, format);
    fmt::print("{:<7}parser {}: {}\n", failures.empty() ? "ok" : "FAILED", printable(format.name),
               counted(std::ssize(format.samples), "sample"));
    for (const std::string& failure : failures) fmt::print("       {}\n", printable(failure));
    pass = pass && failures.empty();
  }
  return pass;
}

int check(const CheckOptions& options) {
  const Catalog catalog(options.parsers);
  if (!options.explain.empty()) return explain_log(catalog, options.explain) ? 0 : 2;
  return samples_pass(catalog) ? 0 : 2;
}

}  // namespace

Command check_command() {
  const auto options = std::make_shared<CheckOptions>();
  return {.name = "check",
          .summary = "Validate parsers, rules and configuration",
          .examples = "  nanwatch check --parsers my-parsers\n",
          .options = {{"--parsers", &options->parsers.folders, "DIR", "Folder of parser files"},
                      {"--format", &options->parsers.only_format, "NAME", "Use this parser"},
                      {"--explain", &options->explain, "LOG", "Show what each line matched"}},
          .run = [options] { return check(*options); }};
}

}  // namespace nanwatch
