#include "resume/listing/listing.h"

#include <algorithm>

#include "resume/advise.h"
#include "resume/listing/save_places.h"
#include "resume/placement.h"

namespace nanwatch {
namespace {

using Scanned = ResumeAdvice::ScannedCheckpoint;
using State = ListedCheckpoint::State;
using Presence = ListedCheckpoint::Presence;

Checkpoint as_scanned(const Scanned& scan) {
  return {.path = scan.path, .mark = {scan.epoch, scan.step}};
}

bool is_scan_of(const Scanned& scan, const Checkpoint& file) {
  return scan.path == file.path && (!scan.written_ms || scan.written_ms == written_ms_of(file));
}

// The verdict's own come first, since they are the latest.
std::vector<Scanned> all_scans(const Verdict& verdict, const CheckpointFacts& facts) {
  std::vector<Scanned> scans = verdict.resume.checkpoints;
  for (const Scanned& other : facts.scans) {
    const auto same = [&](const Scanned& known) { return known.is_of_same_save(other); };
    if (std::ranges::none_of(scans, same)) scans.push_back(other);
  }
  return scans;
}

void set_state(const ResumeAdvice& advice, ListedCheckpoint& listed) {
  if (!listed.scan) {
    listed.state = listed.objection.empty() ? State::kNotScanned : State::kLate;
    return;
  }
  const bool offered = listed.path == advice.resume_from || listed.path == advice.kept_from;
  const auto is_its_scan = [&](const Scanned& own) { return own.is_of_same_save(*listed.scan); };
  if (offered && listed.presence == Presence::kThere &&
      std::ranges::any_of(advice.checkpoints, is_its_scan)) {
    listed.objection.clear();
    listed.state = State::kChosen;
    return;
  }
  if (!listed.scan->objection.empty()) {
    listed.objection = listed.scan->objection;
  } else if (!listed.objection.empty()) {
    listed.objection.insert(0, "finite, but ");
  }
  listed.state = listed.objection.empty() ? State::kUsable : State::kUnusable;
}

class Lister {
 public:
  Lister(const Verdict& verdict, const CheckpointFacts& facts)
      : verdict_(verdict), places_(verdict), scans_(all_scans(verdict, facts)) {
    if (facts.files) {
      files_ = *facts.files;
    } else {
      for (const Scanned& scan : verdict.resume.checkpoints) files_.push_back(as_scanned(scan));
    }
    for (Checkpoint& file : files_) {
      const auto scan = std::ranges::find_if(scans_, [&](const Scanned& each) {
        return facts.files ? is_scan_of(each, file) : each.path == file.path;
      });
      Scanned* found = scan == scans_.end() ? nullptr : &*scan;
      // The scan has read the file's own numbers, where the listing may have only its name.
      if (found != nullptr) file.mark = as_scanned(*found).mark;
      listed_.push_back({.path = file.path, .mark = file.mark});
      if (found == nullptr) continue;
      listed_.back().scan = std::move(*found);
      scans_.erase(scan);
    }
  }

  std::vector<ListedCheckpoint> run() {
    place_files();
    add_former_files();
    add_other_lines();
    for (ListedCheckpoint& listed : listed_) set_state(verdict_.resume, listed);
    std::ranges::stable_sort(listed_, {},
                             [](const ListedCheckpoint& listed) { return listed.place.attempt; });
    return std::move(listed_);
  }

 private:
  void place_files() {
    const std::vector<SaveTiming> timings = place_checkpoints(files_, places_.history());
    for (std::size_t i = 0; i < files_.size(); ++i) {
      listed_[i].place = places_.claim_for_file(files_[i], files_);
      if (timings[i].when != SaveTiming::When::kUnknown || listed_[i].scan)
        listed_[i].objection = timings[i].objection;
    }
  }

  void add_former_files() {
    for (Scanned& scan : scans_) {
      const Checkpoint former = as_scanned(scan);
      const bool replaced = std::ranges::count(files_, scan.path, &Checkpoint::path) > 0;
      const auto next = std::ranges::find_if(
          listed_, [&](const ListedCheckpoint& other) { return former.mark <= other.mark; });
      listed_.insert(next, {.path = former.path,
                            .mark = former.mark,
                            .place = places_.claim_for_former_file(former),
                            .presence = replaced ? Presence::kReplaced : Presence::kDeleted,
                            .scan = std::move(scan)});
    }
  }

  void add_other_lines() {
    for (const SavePlaces::Unclaimed& save : places_.unclaimed()) {
      listed_.push_back({.path = save.path,
                         .place = save.place,
                         .presence = Presence::kOnlyInLog,
                         .objection = save.late ? "saved after the last sound record" : ""});
    }
  }

  const Verdict& verdict_;
  SavePlaces places_;
  std::vector<Scanned> scans_;  // Those that no file has taken.
  std::vector<Checkpoint> files_;
  std::vector<ListedCheckpoint> listed_;
};

}  // namespace

std::vector<ListedCheckpoint> checkpoint_listing(const Verdict& verdict,
                                                 const CheckpointFacts& facts) {
  return Lister(verdict, facts).run();
}

}  // namespace nanwatch
