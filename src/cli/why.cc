#include <unistd.h>

#include "cli/answer_text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "model/verdict_json.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct WhyOptions {
  ReadOptions read;
  bool json = false;
};

int why(const WhyOptions& options) {
  Verdict verdict = read_verdict(options.read);
  require_recognised(verdict);
  const std::string text = options.json ? verdict_json_text(verdict, 2) + '\n'
                                        : answer_text(verdict, Palette::for_stream(STDOUT_FILENO));
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write the answer: {}", errno_text());
  return verdict.troubled() ? 1 : 0;
}

}  // namespace

Command why_command() {
  const auto options = std::make_shared<WhyOptions>();
  std::vector<Option> flags = read_options(options->read);
  flags.push_back({"--db", &options->read.database, "FILE",
                   "Also store the series here; with no PATH, answer from it"});
  flags.push_back({"--json", &options->json, "", "Print the answer as JSON"});
  return {.name = "why",
          .summary = "Read logs to the end and say whether, when and where the run diverged",
          .examples =
              "  nanwatch why slurm-4711.out exp/\n"
              "  kubectl logs trainer-0 | nanwatch why - --json\n"
              "  nanwatch why --db nanwatch.db\n\n"
              "Exit status: 0, or 1 when the run diverged or stalled, or 2 when nothing was "
              "recognised.",
          .options = std::move(flags),
          .run = [options] { return why(*options); }};
}

}  // namespace nanwatch
