#include "daemon/job_evidence.h"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <map>

namespace nanwatch {
namespace {

// Logs are read at different moments, so closer times do not tell what was written first.
constexpr Duration kReadTogether{500};

// Some segments of some logs, in the form that judge() takes.
class Excerpt {
 public:
  void add(LogView view, const std::function<bool(const Segment&)>& wanted) {
    const std::vector<Segment>& segments = view.summary->segments;
    std::vector<std::uint32_t> kept;
    for (std::uint32_t index = 0; index < segments.size(); ++index) {
      if (wanted(segments[index])) kept.push_back(index);
    }
    if (kept.empty()) return;
    if (kept.size() < segments.size()) {
      LogSummary& part = parts_.emplace_back();
      for (const std::uint32_t index : kept) part.segments.push_back(segments[index]);
      view.summary = &part;
    }
    whole_index_[view.number] = std::move(kept);
    view.family = families_.try_emplace(view.family, views_.size()).first->second;
    view.name_order = views_.size();
    views_.push_back(view);
  }

  [[nodiscard]] const std::vector<LogView>& views() const { return views_; }

  // Makes the attempt name segments as the whole logs do.
  void renumber(Attempt& attempt) const {
    const auto in_whole = [&](SegmentId& id) { id.index = whole_index_.at(id.log)[id.index]; };
    std::ranges::for_each(attempt.segments, in_whole);
    if (attempt.onset_segment) in_whole(*attempt.onset_segment);
  }

 private:
  std::vector<LogView> views_;
  std::deque<LogSummary> parts_;
  std::map<std::size_t, std::size_t> families_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> whole_index_;
};

std::optional<WallTime> last_record_outside(const Attempt& attempt,
                                            const std::vector<LogView>& views) {
  std::optional<WallTime> last;
  for (const LogView& view : views) {
    for (std::uint32_t index = 0; index < view.summary->segments.size(); ++index) {
      const Segment& segment = view.summary->segments[index];
      if (segment.has_records() &&
          !std::ranges::binary_search(attempt.segments, SegmentId{view.number, index}))
        last = std::max(last, segment.pace.last_fresh);
    }
  }
  return last;
}

JobEvidence evidence_in(const std::vector<LogView>& views, bool output_trains, WallTime since,
                        const RuleBook& rule_book, const Circumstances& given) {
  const std::optional<WallTime> last_record = last_record_outside({}, views);
  Excerpt excerpt;
  for (const LogView& view : views) {
    excerpt.add(view, [&](const Segment& segment) {
      const std::optional<WallTime>& seen = segment.pace.last_fresh;
      if (!shows_training(segment)) return segment.pace.last_progress >= since || output_trains;
      // Training went on after this message, which the lines of two files may be unable to show.
      const bool outlived = !segment.has_records() && seen && last_record > *seen + kReadTogether;
      return seen >= since && !outlived;
    });
  }
  Verdict verdict = judge(excerpt.views(), rule_book, given).verdict;
  if (verdict.latest().status == Status::kUnknown) return {};
  JobEvidence evidence;
  if (!output_trains)
    evidence.last_other_record = last_record_outside(verdict.latest(), excerpt.views());
  for (Attempt& attempt : verdict.attempts) excerpt.renumber(attempt);
  evidence.verdict = std::make_shared<const Verdict>(std::move(verdict));
  return evidence;
}

}  // namespace

bool is_under(const std::string& file, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return (file.starts_with(path) && (file.size() == path.size() || file[path.size()] == '/')) ||
           ::fnmatch(path.c_str(), file.c_str(), FNM_PATHNAME) == 0;
  });
}

JobEvidence find_job_evidence(const LogSet& logs, const std::vector<std::string>& outputs,
                              WallTime since, const Circumstances& given) {
  const RuleBook& rule_book = logs.decoders()->parsers_and_rules().rule_book();
  std::vector<LogView> views = logs.views();
  const auto is_output = [&](const LogView& view) {
    return is_under(std::string(view.path), outputs);
  };
  std::vector<LogView> printed;
  std::ranges::copy_if(views, std::back_inserter(printed), is_output);
  const bool output_trains = std::ranges::any_of(printed, [](const LogView& view) {
    return std::ranges::any_of(view.summary->segments, &Segment::has_records);
  });
  if (!output_trains) return evidence_in(views, false, since, rule_book, given);

  JobEvidence evidence = evidence_in(printed, true, since, rule_book, given);
  if (!evidence.verdict) return evidence;
  const Attempt& own = evidence.verdict->latest();
  evidence.output_is_healthy = own.status != Status::kDiverged;
  if (evidence.output_is_healthy || own.last_finite) return evidence;
  // A bar that is drawn only at the end shows a NaN, and only a metric file shows for how long.
  std::erase_if(views, [&](const LogView& view) {
    const Source* source = rule_book.source(view.summary->latest_source);
    return !is_output(view) && (source == nullptr || !source->buffered);
  });
  return evidence_in(views, true, since, rule_book, given);
}

bool hides_death(const Attempt& of_all, const Attempt& own) {
  return own.status == Status::kDiverged &&
         (of_all.status != Status::kDiverged ||
          !std::ranges::binary_search(of_all.segments, *own.onset_segment));
}

bool rests_on_old_lines(const Attempt& of_all, const LogSet& logs, WallTime since) {
  std::map<std::uint32_t, const LogSummary*> by_number;
  for (const LogFile& log : logs.logs()) by_number[log.state.number] = &log.state.summary;
  const auto is_new = [&](SegmentId id) {
    return by_number.at(id.log)->segments[id.index].pace.last_fresh >= since;
  };
  return of_all.onset_segment ? !is_new(*of_all.onset_segment)
                              : std::ranges::none_of(of_all.segments, is_new);
}

}  // namespace nanwatch
