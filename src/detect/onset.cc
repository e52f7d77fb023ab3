#include "detect/onset.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "detect/bystanders.h"
#include "detect/spread.h"
#include "detect/stretches.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

using Track = Stretch::Track;
using Trouble = Dossier::Trouble;
using Troubles = std::vector<const Trouble*>;  // One for each worker, or null.
using Said = Dossier::Said;

Troubles troubles_on(const Dossier& dossier, Track track) {
  Troubles troubles;
  troubles.reserve(dossier.workers.size());
  for (const Dossier::Worker& worker : dossier.workers) troubles.push_back(worker.trouble(track));
  return troubles;
}

std::uint32_t fired_in(const Troubles& troubles) {
  std::uint32_t fired = 0;
  for (const Trouble* trouble : troubles) fired |= trouble != nullptr ? trouble->stretch.fired : 0;
  return fired;
}

// Of those at the same position, the one written first.
const Trouble* earliest(const Troubles& troubles) {
  const auto key = [](const Trouble* trouble) {
    const Mark& first = trouble->stretch.first;
    return std::tuple(first.position, first.time, trouble->piece->log_order, first.line);
  };
  const Trouble* found = nullptr;
  for (const Trouble* trouble : troubles) {
    if (trouble != nullptr && (found == nullptr || key(trouble) < key(found))) found = trouble;
  }
  return found;
}

const Rule& rule_of(const Dossier& dossier, const Note& note) {
  const bool scale = note.name == dossier.rules[RuleId::kLossScale].name;
  return dossier.rules[scale ? RuleId::kLossScale : RuleId::kTrainerMessage];
}

// Whether training has not been seen to go on since. Records after a fatal message may only be a
// buffer that was flushed at exit, so it takes many to overrule one.
bool still_stands(const Dossier& dossier, const Said& said) {
  if (!rule_of(dossier, *said.note).critical()) return false;
  if (said.note->kind == MessageKind::kNonfinite) return said.good_after == 0;
  return static_cast<double>(said.good_after.value_or(0)) <=
         dossier.rules[RuleId::kTrainerMessage].lapse_records;
}

class OnsetFinder {
 public:
  OnsetFinder(const Dossier& dossier, Attempt& attempt)
      : dossier_(dossier), attempt_(attempt), troubles_(dossier.workers.size()) {
    for (const Said& said : dossier.notes) {
      if (!is_nonfinite(*said.note) || !rule_of(dossier, *said.note).enabled) continue;
      (still_stands(dossier, said) ? standing_ : passed_).push_back(&said);
    }
  }

  void run() {
    attempt_.last_finite = dossier_.last_good();
    attempt_.status = Status::kHealthy;
    attempt_.spread.workers = std::ssize(dossier_.workers);
    if (find_divergence()) {
      attempt_.status = Status::kDiverged;
      decide_actions();
      name_culprits(standing_);
    } else if (find_recovery()) {
      attempt_.status = Status::kRecovered;
    }
    attempt_.workers = worker_states(dossier_, troubles_);
    if (attempt_.onset) describe();
  }

 private:
  bool find_divergence() {
    for (const Track track : {Track::kBad, Track::kFrozen, Track::kExploded}) {
      Troubles troubles = troubles_on(dossier_, track);
      // A message bears out a stretch that is too short to count by itself.
      const bool borne_out =
          track == Track::kBad && !standing_.empty() && earliest(troubles) != nullptr;
      if (fired_in(troubles) == 0 && !borne_out) continue;
      troubles_ = std::move(troubles);
      break;
    }
    const Trouble* first = earliest(troubles_);
    const Said* message = first_message();
    if (first != nullptr) {
      // A heuristic yields to what the trainer says, unless it shows the trouble to be older.
      const Position said =
          message != nullptr ? position_of(*message, message->note->latest) : Position{};
      if (!said.step || !(said < first->stretch.first.position)) return set_onset(*first);
    }
    return message != nullptr && set_onset(*message, message->note->latest);
  }

  bool find_recovery() {
    troubles_ = troubles_on(dossier_, Track::kRecovered);
    const Trouble* first = earliest(troubles_);
    const auto message = std::ranges::min_element(passed_, {}, [](const Said* said) {
      return std::tuple(said->note->first.after, said->piece->log_order,
                        said->note->first.mark.line);
    });
    if (first == nullptr)
      return message != passed_.end() && set_onset(**message, (*message)->note->first);
    // Another worker's trouble is a different one unless it began before this one was over.
    for (const Trouble*& trouble : troubles_) {
      if (trouble != nullptr && trouble->good_before &&
          first->stretch.last < trouble->good_before->position) {
        trouble = nullptr;
      }
    }
    return set_onset(*first);
  }

  // One that gives its step is better than one that does not.
  [[nodiscard]] const Said* first_message() const {
    const auto first = std::ranges::min_element(standing_, {}, [&](const Said* said) {
      const Remark& remark = said->note->latest;
      return std::tuple(!remark.mark.position.step, position_of(*said, remark),
                        !remark.after.known(), remark.after, said->piece->log_order,
                        remark.mark.line);
    });
    return first == standing_.end() ? nullptr : *first;
  }

  // A message that gives a step but no epoch is in the epoch of the record before it.
  [[nodiscard]] Position position_of(const Said& said, const Remark& remark) const {
    Position position = remark.mark.position;
    if (!position.step || position.epoch) return position;
    Position before = remark.after;
    if (!before.known() && !dossier_.workers.empty() && said.good_after.value_or(0) == 0) {
      before = dossier_.workers.front().last();
    }
    if (before.step <= position.step) position.epoch = before.epoch;
    return position;
  }

  bool set_onset(const Trouble& trouble) {
    const Stretch& stretch = trouble.stretch;
    attempt_.onset = {trouble.piece->cite(stretch.first, stretch.text),
                      evidence_of(stretch.first_sign), stretch.values};
    attempt_.onset->step_from_progress_bar = stretch.step_from_bar;
    attempt_.onset_segment = trouble.piece->id;
    const Position& onset = stretch.first.position;
    attempt_.spread = find_spread(dossier_, troubles_, onset);
    attempt_.last_finite = trouble.good_before;
    improve_last_finite(onset);
    estimate(onset);
    const std::uint32_t fired = fired_in(troubles_);
    rule_ = fired != 0 ? &dossier_.rules.built_in[std::countr_zero(fired)]
                       : &rule_of(dossier_, *standing_.front()->note);
    summary_ = fmt::format(
        "{} at {}",
        stretch.in_running_mean ? "a running mean is not finite" : sign_text(stretch.first_sign),
        position_text(onset, dossier_.step_word()));
    return true;
  }

  bool set_onset(const Said& said, const Remark& remark) {
    rule_ = &rule_of(dossier_, *said.note);
    const bool scale = rule_ == &dossier_.rules[RuleId::kLossScale];
    attempt_.onset = {said.piece->cite(remark.mark, remark.text),
                      scale ? Evidence::kLossScale : Evidence::kMessage};
    attempt_.onset->position = position_of(said, remark);
    if (scale) attempt_.onset->values = remark.summary;
    attempt_.onset_segment = said.piece->id;
    attempt_.spread = find_spread(dossier_, troubles_, {});
    if (attempt_.onset->position.step) {
      attempt_.last_finite.reset();
      improve_last_finite(attempt_.onset->position);
    }
    summary_ = remark.summary.empty() ? "the trainer reported a non-finite value" : remark.summary;
    if (&remark == &said.note->first) name_culprits({&said});
    return true;
  }

  void improve_last_finite(const Position& onset) {
    auto& best = attempt_.last_finite;
    const auto offer = [&](const Position& position, const auto& cite) {
      if (position < onset && (!best || best->position < position)) best = cite();
    };
    for (std::size_t index = 0; index < troubles_.size(); ++index) {
      const Dossier::Worker& worker = dossier_.workers[index];
      if (troubles_[index] != nullptr && troubles_[index]->good_before) {
        offer(troubles_[index]->good_before->position,
              [&] { return troubles_[index]->good_before; });
      } else if (worker.last_good != nullptr) {
        const Mark& mark = *worker.last_good->segment->last_good;
        offer(mark.position, [&] { return worker.last_good->cite(mark); });
      }
    }
    // A worker that has gone past the onset remembers its earlier records only by position.
    for (const Dossier::Worker& worker : dossier_.workers) {
      const Trouble* bad = worker.trouble(Track::kBad);
      if (worker.trouble(Track::kRecovered) != nullptr ||
          (bad != nullptr && bad->stretch.first.position < onset))
        continue;
      for (const Piece& piece : worker.life->pieces) {
        const auto position = piece.segment->footprint.last_before(onset);
        if (position && piece.segment->good_records > 0)
          offer(*position, [&] { return piece.cite({.position = *position}); });
      }
    }
  }

  void estimate(const Position& onset) {
    std::vector<double> steps;
    for (const Trouble* trouble : troubles_) {
      if (trouble != nullptr && trouble->stretch.estimated_step &&
          trouble->stretch.first.position == onset) {
        steps.push_back(*trouble->stretch.estimated_step);
      }
    }
    if (steps.empty()) return;
    std::ranges::sort(steps);
    attempt_.onset->estimated_step =
        std::llround((steps[steps.size() / 2] + steps[(steps.size() - 1) / 2]) / 2);
    attempt_.onset->estimated_from =
        dossier_.format->decaying_metric.substr(0, dossier_.format->decaying_metric.find('/'));
  }

  // One bad batch spoils a mean for long, and a loss that was never finite may never have been set.
  [[nodiscard]] bool may_be_harmless(const Trouble& trouble) const {
    const Stretch& stretch = trouble.stretch;
    if (stretch.in_running_mean) return true;
    if (attempt_.last_finite || stretch.first_sign != RuleId::kNanOnset) return false;
    return dossier_.format->unset_steps > 0 ||
           std::isfinite(trouble.piece->segment->loss.value_or(NAN));
  }

  void decide_actions() {
    const auto count_in = [&](const Rule& rule, bool confirmed) {
      attempt_.confirmed = attempt_.confirmed || confirmed;
      attempt_.may_stop = attempt_.may_stop || (confirmed && rule.stop);
      attempt_.wants_scan = attempt_.wants_scan || rule.scan;
      alerts_ = alerts_ || rule.alert;
    };
    bool doubtful = false;
    for (const Trouble* trouble : troubles_) {
      if (trouble == nullptr) continue;
      doubtful = doubtful || may_be_harmless(*trouble);
      const std::uint32_t confirmed = confirmed_by(trouble->stretch, dossier_.rules);
      for (std::size_t sign = 0; sign < kSigns; ++sign) {
        if ((trouble->stretch.fired >> sign & 1) != 0)
          count_in(dossier_.rules.built_in[sign], (confirmed >> sign & 1) != 0);
      }
    }
    if (doubtful) attempt_.may_stop = false;
    for (const Said* said : standing_) {
      count_in(rule_of(dossier_, *said->note),
               said->note->kind == MessageKind::kFatal && said->good_after.value_or(0) == 0);
    }
    // What has been launched since is not the job that diverged.
    if (!dossier_.launch.starting.empty()) attempt_.may_stop = false;
  }

  void name_culprits(const std::vector<const Said*>& messages) {
    std::vector<const Remark*> naming;
    for (const Said* said : messages) {
      if (said->note->latest.named_rank) naming.push_back(&said->note->latest);
    }
    if (naming.empty()) return;
    // Later steps' messages come from ranks that the first one infected.
    const auto step_of = [](const Remark* remark) {
      return remark->mark.position.step.value_or(INT64_MAX);
    };
    const std::int64_t first_step = step_of(*std::ranges::min_element(naming, {}, step_of));
    Spread& spread = attempt_.spread;
    spread.origin_ranks.clear();
    spread.origin_workers.clear();
    for (const Remark* remark : naming) {
      spread.affected_ranks.push_back(*remark->named_rank);
      if (step_of(remark) != first_step) continue;
      spread.origin_ranks.push_back(*remark->named_rank);
      if (!remark->named_host.empty()) hosts_.push_back(remark->named_host);
    }
    for (std::vector<Rank>* ranks : {&spread.origin_ranks, &spread.affected_ranks}) {
      std::ranges::sort(*ranks);
      ranks->erase(std::ranges::unique(*ranks).begin(), ranks->end());
    }
  }

  void describe() {
    const Spread& spread = attempt_.spread;
    for (const WorkerState& worker : attempt_.workers) {
      const bool origin = worker.rank
                              ? std::ranges::binary_search(spread.origin_ranks, *worker.rank)
                              : std::ranges::count(spread.origin_workers, worker.label) > 0;
      if (origin && !worker.host.empty()) hosts_.push_back(worker.host);
    }
    if (!hosts_.empty() && std::ranges::count(hosts_, hosts_.front()) == std::ssize(hosts_)) {
      attempt_.onset->host = hosts_.front();
    }
    const bool diverged = attempt_.status == Status::kDiverged;
    attempt_.findings.push_back(
        {.rule = rule_->name,
         .severity = diverged ? Severity::kCritical : Severity::kWarning,
         .summary = diverged ? summary_ : summary_ + ", and training recovered",
         .where = attempt_.onset,
         .alerts = diverged ? alerts_ : rule_->alert});
    if (spread.kind == SpreadKind::kUnknown) return;
    attempt_.findings.push_back(
        {.rule = "spread", .summary = spread_text(attempt_, dossier_.step_word())});
  }

  const Dossier& dossier_;
  Attempt& attempt_;
  Troubles troubles_;
  std::vector<const Said*> standing_;
  std::vector<const Said*> passed_;
  std::vector<std::string> hosts_;
  const Rule* rule_ = nullptr;
  std::string summary_;
  bool alerts_ = false;
};

}  // namespace

void find_onset(const Dossier& dossier, Attempt& attempt) { OnsetFinder(dossier, attempt).run(); }

}  // namespace nanwatch
