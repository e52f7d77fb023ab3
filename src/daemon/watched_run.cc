#include "daemon/watched_run.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "daemon/job_evidence.h"
#include "ingest/input_findings.h"
#include "ingest/outcomes.h"
#include "ingest/run_memory.h"

namespace nanwatch {

using namespace std::chrono_literals;

WatchedRun::WatchedRun(RunSpec spec, const StoredRun& stored, Store& store,
                       Poller::Services services)
    : spec_(std::move(spec)),
      store_(store),
      logs_(spec_.parsers_and_rules, *services.settings.files,
            store.has_database() ? LogSet::Keep::kRowsToo : LogSet::Keep::kSummaries,
            store.load_logs(stored.name)),
      poller_(spec_, logs_, services),
      saver_(store, stored, logs_, services.settings.files),
      status_{.name = stored.name, .paths = spec_.found_in.empty() ? spec_.paths : spec_.found_in} {
  if (spec_.job) witness_.emplace(spec_, logs_, poller_, services.pool);
  const std::string key = incidents_key(stored.name);
  if (const auto saved = store.read(key); saved.contains(key))
    incidents_ = decode_incidents(saved.at(key));
  judge();
}

Clock::time_point WatchedRun::next_judgement() const {
  const bool just_caught_up = !status_.caught_up && poller_.caught_up();
  if (just_caught_up || (poller_.has_news && status_.caught_up))
    return news_judged_at_ + std::max<Clock::duration>(2 * cost_, 2ms);
  if (poller_.changed) return judged_at_ + std::max<Clock::duration>(40 * cost_, 200ms);
  return judged_at_ + std::max<Clock::duration>(200 * cost_, 1s);
}

void WatchedRun::judge() {
  const auto started = Clock::now();
  const bool had_news = std::exchange(poller_.has_news, false);
  poller_.changed = false;
  status_.caught_up = status_.caught_up || poller_.caught_up();
  // Until a log has been read again, its silence is only ours.
  const WallTime now = status_.caught_up ? poller_.seen_until() : WallTime();
  const std::optional<WallTime> clock = status_.ended ? std::nullopt : std::optional(now);
  const std::optional<WallTime> at_work = sign_of_work();
  Judgement judgement = logs_.judge(clock, at_work);
  Verdict& verdict = judgement.verdict;
  status_.fresh = judgement.last_fresh >= poller_.watch_began();
  if (spec_.job) {
    judge_job({.now = clock, .last_output = at_work}, verdict);
    if (witness_->testify(clock, status_.job, verdict)) status_.fresh = true;
  }
  poller_.last_output().quote_in_stall(verdict.latest());
  verdict.run = status_.name;
  const bool over =
      verdict.latest().ending != Ending::kRunning && verdict.latest().ending != Ending::kFinished;
  if (over || !status_.caught_up) recall_stall(incidents_, verdict);
  if (status_.caught_up && incidents_.update(verdict, wall_now())) {
    store_.put(incidents_key(status_.name), encode_incidents(incidents_));
  }
  const bool advised = std::ranges::any_of(incidents_.incidents, [&](const Incident& incident) {
    return incident.id == advised_incident_ && incident.state == Incident::State::kOpen &&
           (incident.kind == Incident::Kind::kDivergence) ==
               (verdict.latest().status == Status::kDiverged);
  });
  if (advised) verdict.resume = advice_;
  recall_other_runs(std::bind_front(&Store::read, &store_), verdict);

  if (status_.caught_up) save_outcomes(verdict, store_);
  if (*placements_ != judgement.placements)
    placements_ = std::make_shared<std::vector<Placement>>(std::move(judgement.placements));
  status_.incidents = incidents_.incidents;
  status_.incidents_total = incidents_.total;
  status_.last_progress = judgement.last_progress;
  status_.missing = poller_.missing();
  status_.unread_bytes = 0;
  status_.onset_appeared = false;
  for (const LogFile& log : logs_.logs()) {
    status_.unread_bytes += log.unread;
    if (verdict.latest().onset_segment && verdict.latest().onset_segment->log == log.state.number)
      status_.onset_appeared = log.appeared;
    if (!verdict.latest().onset && verdict.latest().failure &&
        verdict.latest().failure->file == log.path())
      status_.onset_appeared = log.appeared;
  }
  status_.verdict = std::make_shared<const Verdict>(std::move(verdict));
  judged_at_ = Clock::now();
  if (had_news) news_judged_at_ = judged_at_;
  cost_ = judged_at_ - started;
}

// It may put off a stall, but only a record ends one: our own alert can land in a watched log.
std::optional<WallTime> WatchedRun::sign_of_work() const {
  const bool stalled = std::ranges::any_of(incidents_.incidents, [](const Incident& incident) {
    return incident.kind == Incident::Kind::kStall && incident.state == Incident::State::kOpen;
  });
  if (stalled) return std::nullopt;
  return witness_ ? witness_->last_change() : poller_.last_output().time();
}

// The verdict on all logs knows the earlier attempts, so it stands unless those have misled it.
void WatchedRun::judge_job(const Circumstances& given, Verdict& verdict) {
  const WallTime since = poller_.watch_began();
  status_.job = find_job_evidence(logs_, spec_.job->outputs, since, given);
  const Verdict* own = status_.job.verdict.get();
  const bool misled = spec_.job->started && rests_on_old_lines(verdict.latest(), logs_, since);
  if (own == nullptr || !(misled || hides_death(verdict.latest(), own->latest()))) return;
  verdict = *own;
  add_input_findings(logs_, verdict);
  status_.fresh = true;
}

// A new segment is news. Other changes seldom move a row, so they can wait for a costly verdict.
bool WatchedRun::has_rows_to_place() const {
  return poller_.has_news || (poller_.changed && cost_ < 10ms);
}

bool WatchedRun::save() { return saver_.save(placements_); }

void WatchedRun::set_advice(const std::string& incident, ResumeAdvice advice) {
  advised_incident_ = incident;
  advice_ = std::move(advice);
  poller_.has_news = true;
}

void WatchedRun::add_job_outputs(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    spec_.paths.push_back(path);
    spec_.job->outputs.push_back(std::filesystem::path(path).lexically_normal());
  }
  status_.paths = spec_.paths;
  poller_.look_again();
}

void WatchedRun::extend(const RunSpec& more) {
  spec_.paths.insert(spec_.paths.end(), more.paths.begin(), more.paths.end());
  status_.paths = spec_.found_in = more.found_in;
  if (!more.paths.empty()) poller_.look_again();
}

void WatchedRun::set_survey(FolderSurvey survey) {
  const bool urgent = survey.ruin || status_.ended;
  if (witness_) witness_->set_survey(std::move(survey));
  poller_.has_news = poller_.has_news || urgent;
}

void WatchedRun::note_job_output() {
  if (witness_) witness_->note_output(wall_now());
}

void WatchedRun::end() {
  poller_.finish();
  status_.ended = status_.caught_up = true;
}

}  // namespace nanwatch
