#pragma once

#include <fmt/core.h>

#include <string>

#include "model/run_status.h"
#include "store/schema.h"
#include "support/temp_dir.h"

namespace nanwatch {

// A database with the run "exp". Layout 1 is training (loss, lr) and layout 2 validation (loss).
class SeriesDatabase {
 public:
  SeriesDatabase() : connection_(path(), sqlite::Connection::Mode::kWrite) {
    prepare_schema(connection_, path());
    connection_.execute(R"(
      PRAGMA synchronous = OFF;
      INSERT INTO runs (id, name, paths, updated) VALUES (1, 'exp', '', 0);
      INSERT INTO slots VALUES (1, 0, 'lr', 'train', 'learning_rate'),
        (1, 1, 'loss', 'train', 'loss'), (2, 0, 'loss', 'validation', 'validation'),
        (2, 1, 'wer', 'validation', 'other'), (3, 0, 'elsewhere', 'train', 'loss'))");
  }

  [[nodiscard]] std::string path() const { return folder_.path("test.db"); }
  [[nodiscard]] sqlite::Connection& connection() { return connection_; }

  // Adds a segment of `count` rows. The texts are SQL, and `columns` gives a row's layout, epoch,
  // step, v0 and v1 from its index i.
  void add(std::string_view rank_and_attempt, int count, std::string_view columns,
           std::string_view repeats_until = "NULL, NULL") {
    connection_.execute(fmt::format(
        R"(INSERT INTO segments VALUES ({0}, 1, {0}, 0, {1}, {2});
           WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {3})
           INSERT INTO records (key, line, layout, epoch, step, v0, v1)
           SELECT ({0} << {5}) + i, i + 1, {4} FROM n)",
        ++segments_, rank_and_attempt, repeats_until, count, columns, kSequenceBits));
  }

 private:
  TempDir folder_;
  sqlite::Connection connection_;
  int segments_ = 0;
};

// A healthy run whose ranks have logged steps 0, 10, ... 200.
inline Verdict healthy_verdict(Rank ranks) {
  Verdict verdict;
  verdict.run = "exp";
  verdict.latest().number = 1;
  verdict.latest().status = Status::kHealthy;
  verdict.loss_metric = "loss";
  verdict.latest().log_interval = 10;
  for (Rank rank = 0; rank < ranks; ++rank) {
    verdict.latest().workers.push_back(
        {.rank = rank, .records = 21, .first = {.step = 0}, .last = {.step = 200}, .loss = 0.5});
  }
  return verdict;
}

inline RunStatus run_of(const Verdict& verdict) {
  return {.name = verdict.run, .verdict = std::make_shared<Verdict>(verdict), .caught_up = true};
}

}  // namespace nanwatch
