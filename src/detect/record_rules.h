#pragma once

#include "detect/segment.h"

// Folds records into a segment's summary. Feed them in log order. Each returns whether a verdict
// could change by more than its counts.
namespace nanwatch {

// A training record, or a summary that stands in for them.
bool add_training_record(Segment& segment, const Record& record, const Rules& rules);

// A validation record, or a summary of steps that were judged one by one.
bool add_side_record(Segment& segment, const Record& record, const Rules& rules);

// A loss scale that a record or a message gave, after the record at `after`.
bool add_loss_scale(Segment& segment, const Entry& entry, double scale, const Position& after,
                    const Rules& rules);

}  // namespace nanwatch
