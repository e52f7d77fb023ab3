#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/verdict.h"
#include "resume/listing/listing.h"
#include "util/json.h"

namespace nanwatch {

// Where a record or a message stands, as `Place` in page/types.d.ts. Null when nothing tells.
[[nodiscard]] Json place_json(const Citation& cited, const Attempt& attempt);

// Where an attempt after the first took up training, and from which save as far as the logs show.
// Empty for the first.
[[nodiscard]] std::string start_text(const Verdict& verdict, const Attempt& attempt,
                                     std::span<const ListedCheckpoint> checkpoints);

// What the page marks on an attempt's axis: its saves, precursors, origin and failure. Each is a
// `Mark` in page/types.d.ts.
[[nodiscard]] Json chart_marks_json(const Attempt& attempt, std::string_view step_word,
                                    std::span<const ListedCheckpoint> checkpoints);

}  // namespace nanwatch
