#include "serve/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace nanwatch {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using Reading = std::optional<double> WorkerState::*;

// The samples of one scrape. A name that ends in _total is a counter, and any other a gauge.
class Scrape {
 public:
  Labels labels;  // Of the samples added next.

  template <typename Number>
  void add(std::string_view name, std::string_view help, Number value) {
    const std::string full = "nanwatch_" + std::string(name);
    auto family = std::ranges::find(families_, full, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      using prometheus::MetricType;
      const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      family = families_.insert(family, {full, std::string(help), type});
    }
    prometheus::ClientMetric& sample = family->metric.emplace_back();
    sample.label = labels;
    sample.counter.value = sample.gauge.value = static_cast<double>(value);
  }

  // What the log does not give is left out, since NaN here means that the log said NaN.
  template <typename Number>
  void add(std::string_view name, std::string_view help, std::optional<Number> value) {
    if (value) add(name, help, *value);
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

std::optional<double> seconds_of(std::optional<WallTime> time) {
  if (!time) return std::nullopt;
  return std::chrono::duration<double>(time->time_since_epoch()).count();
}

// Not finite as soon as one worker's reading is not, so that a bad rank is never hidden.
std::optional<double> mean_of(const std::vector<WorkerState>& workers, Reading reading) {
  double sum = 0;
  int count = 0;
  for (const WorkerState& worker : workers) {
    if (!(worker.*reading)) continue;
    sum += *(worker.*reading);
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(sum / count);
}

std::int64_t nonfinite_records(const Attempt& attempt) {
  std::int64_t count = 0;
  for (const WorkerState& worker : attempt.workers) count += worker.nonfinite_records;
  return count;
}

void add_verdict(Scrape& scrape, const RunStatus& run) {
  const Verdict& verdict = *run.verdict;
  const bool diverged = verdict.latest().status == Status::kDiverged;
  scrape.add("recognised", "1 once a training record or non-finite message has been recognised.",
             verdict.latest().status != Status::kUnknown);
  scrape.add("diverged", "1 while the latest attempt is diverged.", diverged);
  scrape.add("diverged_latched", "1 from the attempt's first bad line on, even if it recovers.",
             diverged || verdict.latest().status == Status::kRecovered);
  scrape.add("diverged_confirmed", "1 once the divergence is fatal or has persisted.",
             diverged && verdict.latest().confirmed);
  scrape.add("stalled", "1 while the run is stalled.", verdict.latest().ending == Ending::kStalled);
  scrape.add("attempt", "Number of the latest attempt.", verdict.latest().number);
  if (verdict.latest().onset) {
    scrape.add("onset_step", "Step of the first bad record.",
               verdict.latest().onset->position.step);
    scrape.add("onset_epoch", "Epoch of the first bad record.",
               verdict.latest().onset->position.epoch);
  }
  std::int64_t nonfinite = nonfinite_records(verdict.latest());
  for (const Attempt& earlier : verdict.earlier()) nonfinite += nonfinite_records(earlier);
  scrape.add("records_total", "Training records of all ranks and attempts.", verdict.total_records);
  scrape.add("nonfinite_records_total", "Records that held NaN or Inf.", nonfinite);
  scrape.add("incidents_total", "Incidents opened.", run.incidents_total);

  const ResumeAdvice& resume = verdict.resume;
  scrape.add("scan_running", "1 while checkpoints are being scanned.",
             resume.state == ResumeAdvice::State::kScanning);
  scrape.add("scan_done", "1 once this divergence's checkpoints have been scanned.",
             resume.state == ResumeAdvice::State::kDone);
  scrape.add("checkpoints_scanned", "Checkpoints that the scan looked at.", resume.scanned);
  scrape.add("checkpoints_unusable", "Scanned checkpoints that are not usable.", resume.unusable);
  scrape.add("resumable", "1 when the scan found a checkpoint to resume from.",
             resume.resume_from.has_value());
}

void add_failure(Scrape& scrape, const Attempt& attempt) {
  constexpr std::size_t kMostHosts = 8;
  const auto& failure = attempt.failure;
  const bool failed = failure && failure->confirmed;
  scrape.add("failed", "1 once the job is known to have died of something other than its numbers.",
             failed);
  scrape.add("crashed", "1 when that was neither a hang nor a cancellation.",
             failed && failure->kind != FailureKind::kHang && !is_cancellation(failure->kind));
  if (!failed) return;
  const Labels run = scrape.labels;
  std::vector<std::string> hosts = failure->hosts;
  hosts.resize(std::clamp<std::size_t>(hosts.size(), 1, kMostHosts));
  for (const std::string& host : hosts) {
    scrape.labels.insert(scrape.labels.end(), {{"kind", std::string(name_of(failure->kind))},
                                               {"cure", std::string(name_of(failure->cure))},
                                               {"host", printable(host)}});
    scrape.add("failure_info", "Always 1; gives a failure's kind, cure and host.", 1);
    scrape.labels = run;
  }
}

void add_training(Scrape& scrape, const RunStatus& run) {
  const std::vector<WorkerState>& workers = run.verdict->latest().workers;
  Position furthest;
  for (const WorkerState& worker : workers)
    furthest = std::max(furthest, worker.last, probably_before);
  scrape.add("step", "Latest step of the rank that is furthest.", furthest.step);
  scrape.add("epoch", "Latest epoch of the rank that is furthest.", furthest.epoch);
  scrape.add("loss", "Mean of the ranks' latest loss.", mean_of(workers, &WorkerState::loss));
  scrape.add("learning_rate", "Mean of the ranks' latest learning rate.",
             mean_of(workers, &WorkerState::learning_rate));
  scrape.add("grad_norm", "Mean of the ranks' latest gradient norm.",
             mean_of(workers, &WorkerState::grad_norm));
  scrape.add("loss_scale", "Mean of the ranks' latest loss scale.",
             mean_of(workers, &WorkerState::loss_scale));
  scrape.add("ranks", "Workers that print records.", workers.size());
  scrape.add("ranks_bad", "Workers whose latest record is bad.",
             std::ranges::count_if(workers, &WorkerState::bad_now));
  scrape.add("last_progress_timestamp_seconds", "When the latest record was read.",
             seconds_of(run.last_progress));
}

void add_reading(Scrape& scrape, const RunStatus& run) {
  const InputCounts& input = run.verdict->input;
  scrape.add("caught_up", "1 once every log has been read to its end.", run.caught_up);
  scrape.add("unread_bytes", "Bytes in the logs that are waiting to be read.", run.unread_bytes);
  scrape.add("files", "Log files found.", input.files);
  scrape.add("unreadable_files", "Log files that cannot be read.", input.unreadable_files);
  scrape.add("lines_total", "Lines read.", input.lines);
  scrape.add("unrecognised_lines_total", "Lines that no parser knew.", input.unrecognised_lines);
  scrape.add("truncations_total", "Times a log was truncated in place.", input.truncations);
  for (const auto& [reason, count] :
       {std::pair{"too_long", input.cut_lines}, {"over_limit", input.over_limit_lines}}) {
    scrape.labels.push_back({"reason", reason});
    scrape.add("dropped_lines_total", "Lines lost in part or whole to a limit.", count);
    scrape.labels.pop_back();
  }
}

void add_ranks(Scrape& scrape, const Verdict& verdict, std::size_t most) {
  std::vector<std::pair<int, const WorkerState*>> chosen;
  for (const WorkerState& worker : verdict.latest().workers) {
    // Two samples with the same labels would make Prometheus drop one.
    if (!worker.rank || (!chosen.empty() && chosen.back().second->rank == worker.rank)) continue;
    const bool named =
        std::ranges::binary_search(verdict.latest().spread.origin_ranks, *worker.rank) ||
        std::ranges::binary_search(verdict.latest().suspect_ranks, *worker.rank);
    chosen.emplace_back(named ? 0 : 2 - worker.bad_now, &worker);
  }
  std::ranges::sort(chosen);  // Equals stay in the order of rank, which is that of their address.
  chosen.resize(std::min(chosen.size(), most));
  scrape.add("ranks_omitted", "Workers without series of their own.",
             verdict.latest().workers.size() - chosen.size());
  for (const auto& [priority, worker] : chosen) {
    scrape.labels.push_back({"rank", std::to_string(*worker->rank)});
    scrape.add("rank_step", "Latest step of one rank.", worker->last.step);
    scrape.add("rank_loss", "Latest loss of one rank.", worker->loss);
    scrape.add("rank_grad_norm", "Latest gradient norm of one rank.", worker->grad_norm);
    scrape.add("rank_bad", "1 while one rank's latest record is bad.", worker->bad_now);
    scrape.add("rank_last_progress_timestamp_seconds", "When one rank's latest record was read.",
               seconds_of(worker->last_progress));
    scrape.labels.pop_back();
  }
}

void add_health(Scrape& scrape, const Health& health) {
  scrape.add("storage_failing", "1 while the database cannot be written.",
             !health.storage_problem.empty());
  scrape.add("storage_failures_total", "Failed writes to the database.", health.storage_failures);
  scrape.add("unstored_records", "Records read but not yet committed.", health.unstored_records);
  scrape.add("lost_records_total", "Records that will never be stored.", health.lost_records);
  scrape.add("stuck_files", "Files whose read has not returned.", health.stuck_files.size());
  scrape.add("limits_reached", "Limits that keep runs or files from being watched.",
             health.limits_reached.size());
  scrape.add("poll_delay_seconds", "The longest that a new line may wait to be read.",
             std::chrono::duration<double>(health.poll_delay).count());
  scrape.add("alerts_sent_total", "Alerts delivered.", health.alerts_sent);
  scrape.add("alerts_failed_total", "Failed attempts to deliver an alert.", health.alerts_failed);
  scrape.add("alerts_pending", "Alerts waiting to be delivered.", health.alerts_pending);
}

}  // namespace

std::string metrics_text(const DaemonStatus& status, std::size_t most_ranks) {
  Scrape scrape;
  for (const RunStatus& run : status.runs) {
    // Invalid UTF-8 in one label would fail the whole scrape.
    const std::string name = printable(run.name);
    scrape.labels = {{"run", name}, {"format", printable(run.verdict->format)}};
    scrape.add("run_info", "Always 1; gives the run's log format.", 1);
    scrape.labels = {{"run", name}};
    add_verdict(scrape, run);
    add_failure(scrape, run.verdict->latest());
    add_training(scrape, run);
    add_reading(scrape, run);
    add_ranks(scrape, *run.verdict, most_ranks);
  }
  scrape.labels = {};
  add_health(scrape, status.health);
  return scrape.text();
}

}  // namespace nanwatch
