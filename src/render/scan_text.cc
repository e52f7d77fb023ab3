#include "render/scan_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "util/text.h"

namespace nanwatch {
namespace {

std::string tensors_text(std::size_t count) {
  return counted(static_cast<std::int64_t>(count), "tensor");
}

std::string headline(const ScanResult& result, const Palette& palette) {
  std::string word = palette.good("usable    ");
  if (!result.failure.empty()) {
    word = palette.bad("UNREADABLE");
  } else if (result.damaged()) {
    word = palette.bad("DAMAGED   ");
  } else if (!result.usable()) {
    word = palette.warning("NOT USABLE");
  }

  std::vector<std::string> facts;
  const ProgressMark& mark = result.checkpoint.mark;
  if (mark.epoch) facts.push_back(fmt::format("epoch {}", *mark.epoch));
  if (mark.step) facts.push_back(fmt::format("step {}", *mark.step));
  if (result.checkpoint.entries.size() > 1) {
    facts.push_back(fmt::format("{} files", result.checkpoint.files.size()));
  }
  if (!result.tensors.empty()) facts.push_back(tensors_text(result.tensors.size()));
  std::optional<double> largest;
  for (const TensorResult& tensor : result.tensors) {
    if (tensor.part == StatePart::kModel) largest = std::max(largest, tensor.max_abs());
  }
  if (largest && !result.damaged()) facts.push_back(fmt::format("largest weight {:.3g}", *largest));
  const std::string detail = fmt::format("  {}", fmt::join(facts, ", "));
  return fmt::format("{}  {}{}\n", word, palette.strong(printable(result.checkpoint.path)),
                     facts.empty() ? "" : palette.faint(detail));
}

std::string counts_text(const TensorResult& tensor) {
  std::vector<std::string> found;
  if (tensor.counts.nan > 0) found.push_back(fmt::format("{} NaN", tensor.counts.nan));
  if (tensor.counts.inf > 0) found.push_back(fmt::format("{} Inf", tensor.counts.inf));
  return fmt::format("{} in {} [{}]", fmt::join(found, ", "), tensor.dtype->name,
                     fmt::join(tensor.shape, ", "));
}

std::string name_text(const TensorResult& tensor) {
  return tensor.name.empty() ? "(the file's one tensor)" : printable(tensor.name);
}

std::string scan_row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<16}{}\n", label, text);
}

std::string damage_text(const PartDamage& damage, std::size_t listed) {
  if (damage.damaged.empty()) {
    return scan_row(name_of(damage.part), fmt::format("sound ({})", tensors_text(damage.tensors)));
  }
  std::string text = scan_row(name_of(damage.part), damage.text());
  const auto shown = std::span(damage.damaged).first(std::min(listed, damage.damaged.size()));
  std::size_t width = 0;
  for (const TensorResult* tensor : shown) width = std::max(width, name_text(*tensor).size());
  for (const TensorResult* tensor : shown) {
    text += fmt::format("    {:<{}}  {}\n", name_text(*tensor), std::min<std::size_t>(width, 60),
                        counts_text(*tensor));
  }
  if (shown.size() < damage.damaged.size()) {
    text +=
        fmt::format("    and {} more; --all lists them\n", damage.damaged.size() - shown.size());
  }
  return text;
}

}  // namespace

std::string scan_result_text(const ScanResult& result, const Palette& palette, std::size_t listed) {
  std::string text = headline(result, palette);
  if (!result.failure.empty() || (!result.damaged() && !result.usable())) {
    text += scan_row("reason", printable(result.objection()));
  } else if (result.jump) {
    text += scan_row("warning", printable(result.jump->text()));
  }
  if (result.damaged()) {
    for (const PartDamage& damage : damage_by_part(result)) text += damage_text(damage, listed);
  }

  std::vector<const TensorResult*> harmless;
  for (const TensorResult& tensor : result.tensors) {
    if (tensor.nonfinite() && !tensor.damaged()) harmless.push_back(&tensor);
  }
  for (std::size_t i = 0; i < std::min(listed, harmless.size()); ++i) {
    text += scan_row("by design", name_text(*harmless[i]) + "  " + counts_text(*harmless[i]));
  }
  if (harmless.size() > listed)
    text += scan_row("", fmt::format("and {} more", harmless.size() - listed));
  if (!result.passed_over.empty()) text += scan_row("not offered", printable(result.passed_over));
  for (const std::string& note : result.notes) text += scan_row("note", printable(note));
  return text;
}

}  // namespace nanwatch
