#include "resume/inspection.h"

namespace nanwatch {

Inspection inspection_of(const ScanResult& result) {
  const ProgressMark& mark = result.checkpoint.mark;
  Inspection inspection{.usable = result.usable(), .epoch = mark.epoch, .step = mark.step};
  if (!result.failure.empty()) return inspection;
  PartDamage weights{StatePart::kModel};
  std::uint64_t values = 0;
  std::uint64_t bad_values = 0;
  for (const TensorResult& tensor : result.tensors) {
    // Training can go on soundly beside a running statistic that one bad batch has spoilt.
    if (tensor.part != StatePart::kModel || is_statistic(tensor.name)) continue;
    ++weights.tensors;
    values += element_count(tensor.shape);
    if (!tensor.damaged()) continue;
    weights.damaged.push_back(&tensor);
    bad_values += tensor.counts.nan + tensor.counts.inf;
  }
  if (weights.damaged.empty()) return inspection;
  inspection.damage = weights.text();
  inspection.mostly_damaged = 2 * bad_values >= values;
  return inspection;
}

}  // namespace nanwatch
