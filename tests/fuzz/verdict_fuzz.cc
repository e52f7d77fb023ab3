// From bytes to a verdict, its JSON and its text. A form feed starts another file, and the first
// byte says where the reading is interrupted by a restart, which must change nothing.

#include <cstdio>
#include <cstdlib>
#include <ranges>

#include "ingest/log_set.h"
#include "render/verdict_json.h"
#include "support/replay.h"
#include "support/soundness.h"

namespace {

nanwatch::Verdict verdict_on(std::string_view bytes, std::optional<std::size_t> restart_at) {
  constexpr std::array kPaths = {"a.log.1", "a.log", "rank0.log", "rank1.log", "slurm-4711.err"};
  nanwatch::Replay replay;
  std::size_t file = 0;
  for (const auto part : std::views::split(bytes, '\f')) {
    const std::string_view text(part.begin(), part.end());
    const char* path = kPaths[file++ % kPaths.size()];
    // Whether a file is text is decided from its first bytes, so those are always the same.
    replay.feed(path, "\n");
    const std::size_t cut = restart_at.value_or(0) * text.size() / 256;
    replay.feed(path, text.substr(0, cut));
    if (restart_at && file <= 2) replay.restart();
    replay.feed(path, text.substr(cut));
  }
  return replay.finish();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string bytes(data, data + size);
  const nanwatch::Verdict verdict = verdict_on(bytes, std::nullopt);
  std::string broken(nanwatch::broken_promise(verdict));
  if (nanwatch::verdict_json_text(verdict_on(bytes, data[0])) !=
      nanwatch::verdict_json_text(verdict)) {
    broken = "a restart changes nothing";
  }
  if (broken.empty()) return 0;
  (void)std::fprintf(stderr, "broken promise: %s\n", broken.c_str());
  std::abort();
}
