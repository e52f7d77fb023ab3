#include <filesystem>
#include <random>
#include <ranges>
#include <set>

#include "detect/verdicts.h"
#include "render/verdict_json.h"
#include "support/soundness.h"
#include "util/files.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using Random = std::mt19937;

int up_to(Random& random, int most) { return static_cast<int>(random() % (most + 1)); }

// A job of one to three attempts, with a console that a launcher tagged and tore, and perhaps a
// file for each rank and attempt.
struct Job {
  explicit Job(Random& random) : attempts(1 + up_to(random, 2)) {
    const int world = 1 + up_to(random, 3);
    const bool rank_files = up_to(random, 1) == 0;
    std::string console;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const int length = 10 + up_to(random, 20);
      const int origin = up_to(random, world - 1);
      onset = up_to(random, 2) == 0 ? INT32_MAX - 1 : 2 + up_to(random, length - 4);
      std::vector<std::string> own(world);
      for (int batch = -1; batch < length; ++batch) {
        for (int rank = 0; rank < world; ++rank) {
          const logs::Icefall process{rank, world, attempt * 1000};
          const std::string line =
              batch < 0 ? process.started()
                        : process.records(batch, batch + 1, onset + (rank == origin ? 0 : 1));
          const std::string tag = fmt::format("[1,{}]<stdout>:", rank);
          const std::size_t tear = up_to(random, 5) == 0 ? 1 + up_to(random, 50) : 0;
          console += tag;
          console += tear == 0 ? line : std::string(line).insert(tear, tag);
          own[rank] += line;
        }
      }
      records += length * world;
      for (int rank = 0; rank_files && rank < world; ++rank) {
        files.emplace_back(fmt::format("exp/log-train-2031-04-01-00-0{}-00-{}", attempt, rank),
                           own[rank]);
      }
    }
    files.emplace_back("slurm-7.out", console);
  }

  Files files;
  int attempts;
  int records = 0;
  int onset = 0;
};

// Feeds the files in any order and any pieces, and now and then keeps only what is saved.
std::string answer_when_disturbed(const Files& files, Random& random) {
  std::vector<std::pair<std::string, std::string_view>> unread(files.begin(), files.end());
  const int longest = 1 << (3 + up_to(random, 9));
  Replay replay;
  while (!unread.empty()) {
    const auto file = unread.begin() + up_to(random, static_cast<int>(unread.size()) - 1);
    const std::string_view bytes = file->second.substr(0, 1 + up_to(random, longest));
    replay.feed(file->first, bytes);
    file->second.remove_prefix(bytes.size());
    if (file->second.empty()) unread.erase(file);
    if (up_to(random, 8192 / longest) == 0) replay.restart();
    if (up_to(random, 8192 / longest) == 0) replay.pack();
  }
  return verdict_json_text(replay.finish(), 1);
}

TEST_CASE("the verdict on a made-up job is right, however its bytes arrive") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Job job(random);
    const Verdict verdict = verdict_on(job.files);
    CHECK(verdict.latest().number == job.attempts);
    CHECK(verdict.total_records == job.records);
    CHECK((verdict.latest().onset ? *verdict.latest().onset->position.step : INT32_MAX - 1) ==
          job.onset);
    CHECK(answer_when_disturbed(job.files, random) == verdict_json_text(verdict, 1));
  }
}

TEST_CASE("the verdict on each sample is the same, however its bytes arrive") {
  int samples = 0;
  for (const auto& format : fs::directory_iterator(NANWATCH_SOURCE_DIR "/sample_logs")) {
    for (const auto& folder : fs::directory_iterator(format)) {
      Files files;
      for (const auto& file : fs::directory_iterator(folder)) {
        files.emplace_back(file.path(), read_small_file(file, 1 << 20));
      }
      const std::string expected = verdict_json_text(verdict_on(files), 1);
      for (unsigned seed = 0; seed < 3; ++seed) {
        CAPTURE(folder);
        CAPTURE(seed);
        Random random(seed);
        CHECK(answer_when_disturbed(files, random) == expected);
      }
      ++samples;
    }
  }
  CHECK(samples == 8);
}

std::vector<std::string> sample_lines() {
  std::vector<std::string> lines = {
      "epoch 1 step 10 loss 2.5", "WARNING: step 11 loss nan, skipping batch",
      "epoch 2 loss inf",         "step 5 g_loss nan",
      "step 5 d_loss 0",          "epoch 1 step 20 loss 2.4 grad_norm nan"};
  const Catalog catalog({});
  for (const Format& format : catalog.formats()) {
    for (const TomlTable& sample : format.samples) {
      const std::string text = sample.required_text("text");
      for (const auto line : std::views::split(text, '\n'))
        lines.emplace_back(line.begin(), line.end());
    }
  }
  return lines;
}

// Changes one number to something that makes for trouble.
void spoil(std::string& line, Random& random) {
  constexpr std::array kValues = {"nan", "inf", "0", "0.0", "1", "7", "900000", "-3"};
  const std::size_t begin =
      line.find_first_of("0123456789", up_to(random, static_cast<int>(line.size())));
  if (begin != line.npos)
    line.replace(begin, line.find_first_not_of("0123456789.", begin) - begin,
                 kValues[random() % kValues.size()]);
}

TEST_CASE("sample lines that are mixed, cut and reordered give a sound verdict") {
  const std::vector<std::string> lines = sample_lines();
  std::set<Status> statuses;
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Files files = {{"a.log.1", "\n"}, {"a.log", "\n"}, {"rank1.log", "\n"}};
    // Mostly neighbours, which are one trainer's and so make one run.
    const std::size_t home = seed % 8 == 0 ? 0 : random() % lines.size();
    for (int count = 2 + up_to(random, 30); count > 0; --count) {
      std::string line =
          lines[(up_to(random, 5) == 0 ? random() : home + random() % 8) % lines.size()];
      if (up_to(random, 1) == 0) spoil(line, random);
      if (up_to(random, 9) == 0) line.resize(up_to(random, static_cast<int>(line.size())));
      if (seed % 3 == 0) line.insert(0, fmt::format("{}: ", up_to(random, 2)));
      files[random() % (1 + seed % 4) % files.size()].second +=
          line + (up_to(random, 12) == 0 ? "" : "\n");
    }
    INFO(files[0].second, "----", files[1].second, "----", files[2].second);
    const Verdict verdict = verdict_on(files);
    CHECK(broken_promise(verdict) == "");
    CHECK(answer_when_disturbed(files, random) == verdict_json_text(verdict, 1));
    statuses.insert(verdict.latest().status);
  }
  CHECK(statuses.size() == kCountOf<Status>);
}

}  // namespace
}  // namespace nanwatch
