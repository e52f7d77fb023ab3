#include "detect/dossier.h"

#include <algorithm>
#include <ranges>

#include "detect/bystanders.h"
#include "detect/stretches.h"

namespace nanwatch {
namespace {

using Track = Stretch::Track;
using Trouble = Dossier::Trouble;

// A rotated file starts with no idea of the usual loss, so it cannot tell by itself that a zero or
// a huge one is wrong.
bool goes_on_unnoticed(const Stretch& stretch, const Segment& next) {
  if (stretch.track == Track::kExploded) return next.lowest_loss >= *stretch.first.value / 2;
  return stretch.track == Track::kBad && (stretch.fired & bit_of(RuleId::kZeroLoss)) != 0 &&
         next.lowest_loss == 0 && next.highest_loss == 0;
}

// Carries a trouble of the earlier pieces into `piece`. False when it has ended there.
bool carry(Trouble& trouble, const Piece& piece) {
  Stretch& stretch = trouble.stretch;
  const Segment& next = *piece.segment;
  const Stretch* rest = next.stretch(stretch.track);
  const auto gap = steps_between(stretch.last, next.last.position).value_or(next.footprint.count);
  if (rest != nullptr &&
      (!rest->good_before || rest->first.position <= stretch.last ||
       (stretch.track == Track::kFrozen && next.lowest_loss == next.highest_loss))) {
    stretch.fired |= rest->fired;
  } else if (!goes_on_unnoticed(stretch, next)) {
    // An explosion that ran into a NaN stays, as its precursor.
    return stretch.track != Track::kBad && next.good_records == 0;
  }
  stretch.length.records +=
      piece.repeats_until ? next.footprint.count_after(*piece.repeats_until) : next.footprint.count;
  stretch.length.steps += gap;
  stretch.last = next.last.position;
  return true;
}

Dossier::Worker fold(const Life& life) {
  Dossier::Worker worker{&life};
  for (const Piece& piece : life.pieces) {
    const Segment& segment = *piece.segment;
    std::vector<Trouble> troubles;
    const auto keep = [&](Trouble trouble) {
      if (std::ranges::count(troubles, trouble.stretch.track,
                             [](const Trouble& t) { return t.stretch.track; }) == 0) {
        troubles.push_back(std::move(trouble));
      }
    };
    if (const Trouble* recovered = worker.trouble(Track::kRecovered)) keep(*recovered);
    bool still_bad = false;
    for (Trouble& trouble : worker.troubles) {
      if (trouble.stretch.track == Track::kRecovered) continue;
      if (!carry(trouble, piece)) trouble.stretch.track = Track::kRecovered;
      still_bad = still_bad || trouble.stretch.track == Track::kBad;
      if (trouble.stretch.track != Track::kRecovered || trouble.stretch.fired != 0)
        keep(std::move(trouble));
    }
    for (const Stretch& stretch : segment.stretches) {
      Trouble trouble{&piece, stretch};
      if (stretch.good_before) {
        trouble.good_before = piece.cite(*stretch.good_before);
      } else if (worker.last_good != nullptr) {
        trouble.good_before = worker.last_good->cite(*worker.last_good->segment->last_good);
      }
      keep(std::move(trouble));
    }
    worker.troubles = std::move(troubles);
    if (segment.last_good && !still_bad) worker.last_good = &piece;
  }
  return worker;
}

}  // namespace

const Trouble* Dossier::Worker::trouble(Track track) const {
  const auto found =
      std::ranges::find(troubles, track, [](const Trouble& t) { return t.stretch.track; });
  return found == troubles.end() ? nullptr : &*found;
}

Dossier::Dossier(const Launch& of, const Format* run_format, const Rules& run_rules)
    : launch(of), format(run_format), rules(run_rules) {
  workers.reserve(launch.lives.size());
  for (const Life& life : launch.lives) {
    const Worker& worker = workers.emplace_back(fold(life));
    if (worker.last_good != nullptr &&
        (last_good_ == nullptr || last_good_->segment->last_good->position <
                                      worker.last_good->segment->last_good->position)) {
      last_good_ = worker.last_good;
    }
    for (const Piece& piece : life.pieces) {
      pieces.push_back(&piece);
      const auto own = piece.segment->footprint.interval();
      if (own > 0 && (!interval || own < interval)) interval = own;
    }
    for (const Piece& piece : life.copies) pieces.push_back(&piece);
  }
  for (const Piece& piece : launch.bystanders) pieces.push_back(&piece);

  Rank highest = -1;
  std::size_t ranked = 0;
  for (const Piece* piece : pieces) {
    world_size = std::max(world_size, piece->segment->world);
    if (piece->segment->log_interval > 0 && !interval) interval = piece->segment->log_interval;
    highest = std::max(highest, piece->worker.rank.value_or(-1));
  }
  // Without a word from the trainer, only an unbroken row of ranks from 0 gives the size.
  std::vector<bool> seen(highest + 1);
  for (const Piece* piece : pieces) {
    if (piece->worker.rank && !seen[*piece->worker.rank]) ++ranked;
    if (piece->worker.rank) seen[*piece->worker.rank] = true;
  }
  if (!world_size && ranked > 1 && ranked == seen.size()) world_size = highest + 1;

  for (const Life& life : launch.lives) {
    const std::size_t own_from = notes.size();
    std::int64_t later = 0;
    for (const Piece& piece : life.pieces) later += piece.segment->good_records;
    for (const Piece& piece : life.pieces) {
      later -= piece.segment->good_records;
      add_notes(piece, later, piece.repeats_until ? own_from : notes.size());
    }
    for (const Piece& piece : life.copies) add_notes(piece, std::nullopt, own_from);
  }
  for (const Piece& piece : launch.bystanders) add_notes(piece, std::nullopt, notes.size());
}

std::optional<Citation> Dossier::last_good() const {
  if (last_good_ == nullptr) return std::nullopt;
  return last_good_->cite(*last_good_->segment->last_good);
}

void Dossier::add_notes(const Piece& piece, std::optional<std::int64_t> good_in_later_pieces,
                        std::size_t repeats_from) {
  const std::size_t repeats_until = notes.size();
  for (const Note& note : piece.segment->notes) {
    const auto earlier = std::span(notes).subspan(repeats_from, repeats_until - repeats_from);
    if (!applies(note, format == nullptr ? "" : format->name) ||
        std::ranges::any_of(earlier,
                            [&](const Said& said) { return said.note->name == note.name; })) {
      continue;
    }
    Said said{&piece, &note};
    const Remark& remark = note.latest;
    const Mark* good = last_good_ == nullptr ? nullptr : &*last_good_->segment->last_good;
    const Position place =
        remark.mark.position.step && good != nullptr && !good->position.epoch
            ? std::max(remark.after, Position{.step = *remark.mark.position.step - 1})
            : remark.after;
    if (good_in_later_pieces) {
      said.good_after = piece.segment->good_records - remark.good_records + *good_in_later_pieces;
    } else if (good == nullptr) {
      said.good_after = 0;
    } else if (place.known()) {
      const std::int64_t steps = steps_between(place, good->position).value_or(0);
      said.good_after =
          place < good->position ? std::max<std::int64_t>(1, steps / interval.value_or(1)) : 0;
    } else if (piece.log == last_good_->log) {
      said.good_after = remark.mark.line < good->line ? last_good_->segment->good_records : 0;
    } else if (comparable(remark.mark.time, good->time)) {
      said.good_after = remark.mark.time < good->time ? 1 : 0;
    }
    notes.push_back(said);
  }
}

}  // namespace nanwatch
