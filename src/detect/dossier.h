#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "detect/piece.h"

namespace nanwatch {

// A launch with each worker's pieces folded together: what the parts of a verdict are read from.
struct Dossier {
  struct Trouble {
    const Piece* piece = nullptr;  // Where it began.
    Stretch stretch;               // Carried on through later pieces.
    std::optional<Citation> good_before;
  };

  struct Worker {
    const Life* life = nullptr;
    std::vector<Trouble> troubles;  // At most one for each track.
    const Piece* last_good = nullptr;

    [[nodiscard]] const Trouble* trouble(Stretch::Track track) const;
    [[nodiscard]] const Position& last() const { return life->back().last.position; }
  };

  struct Said {
    const Piece* piece = nullptr;
    const Note* note = nullptr;
    // Good records after the note's latest remark. Empty when the logs cannot tell.
    std::optional<std::int64_t> good_after;
  };

  // `run_format` may be null.
  Dossier(const Launch& of, const Format* run_format, const Rules& run_rules);

  [[nodiscard]] std::string_view step_word() const {
    return format == nullptr ? "step" : std::string_view(format->step_word);
  }
  // The furthest record that any worker logged as good.
  [[nodiscard]] std::optional<Citation> last_good() const;

  const Launch& launch;
  const Format* format;
  const Rules& rules;
  std::vector<Worker> workers;
  std::vector<const Piece*> pieces;  // All of them: with records, copies and bystanders.
  std::vector<Said> notes;           // Without those that a copy repeats.
  std::optional<std::int64_t> interval;
  std::optional<Rank> world_size;

 private:
  void add_notes(const Piece& piece, std::optional<std::int64_t> good_in_later_pieces,
                 std::size_t repeats_from);

  const Piece* last_good_ = nullptr;
};

}  // namespace nanwatch
