#include "render/series_answer.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

Error nothing_selected(const std::string& database, const SeriesSelection& selection,
                       const SeriesReader& reader) {
  if (reader.pruned()) return Error("retention has dropped the series of {}", selection.run);
  const std::int64_t last = last_stored_attempt(database, selection.run);
  if (last > 0 && selection.attempt && (*selection.attempt < 1 || *selection.attempt > last)) {
    return Error("there is no attempt {}; the latest is {}", *selection.attempt, last);
  }
  return Error("{} has no records{}{}", selection.run,
               selection.rank ? fmt::format(" of rank {}", *selection.rank) : "",
               selection.attempt ? fmt::format(" in attempt {}", *selection.attempt) : "");
}

void require_metric(SeriesReader& reader, const std::string& metric, const std::string& phase) {
  const std::string missing = missing_metric_text(reader, metric, phase);
  if (!missing.empty()) throw Error("{}", missing);
}

std::string downsampled_text(const SeriesRequest& options, const SeriesSelection& selection,
                             SeriesReader& reader) {
  const TableRequest& table = options.table;
  const CurveRequest request{
      table.metrics.empty() ? reader.main_metric(table.phase) : table.metrics.front(), table.phase,
      *options.points};
  const Curve curve = std::move(read_curves(reader, {request}).front());
  require_metric(reader, request.metric, request.phase);
  return table.json ? json_text(curve_json(curve, selection, reader)) + '\n' : curve_csv(curve);
}

}  // namespace

void print_series(const std::string& database, SeriesSelection selection,
                  const SeriesRequest& options) {
  if (options.points && !selection.attempt) {
    selection.attempt = last_stored_attempt(database, selection.run);
  }

  std::string text;
  const auto flush = [&] {
    if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write the series: {}", errno_text());
    text.clear();
  };
  SeriesReader reader(database, selection, flush);
  if (reader.empty()) throw nothing_selected(database, selection, reader);
  if (options.list) {
    text = options.table.json ? json_text(metrics_json(reader)) + '\n' : metrics_csv(reader);
  } else if (options.points) {
    text = downsampled_text(options, selection, reader);
  } else {
    TableRequest table = options.table;
    if (table.metrics.empty() && !options.all_metrics) {
      table.metrics = {reader.main_metric(table.phase)};
    }
    for (const std::string& metric : table.metrics) require_metric(reader, metric, table.phase);
    append_table(reader, table, text);
  }
  flush();
}

}  // namespace nanwatch
