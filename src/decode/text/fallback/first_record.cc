#include "decode/text/fallback/first_record.h"

#include "decode/text/line_splitter.h"

namespace nanwatch {

std::size_t first_glued_frame(const Catalog& catalog, std::string_view text) {
  const std::optional<Pattern>& frame = catalog.line_shapes().bar_frame;
  Match cut;
  if (!frame || !frame->find(text, 0, cut)) return 0;
  // What follows the last frame may be its values.
  const bool is_last =
      cut[Group::kRest].empty() && !frame->found_in(without_indent(text.substr(cut.end)));
  return is_last ? 0 : cut.end;
}

const Catalog::Entry* first_fallback_record(const Catalog& catalog, std::string_view text,
                                            Match& head) {
  if (first_glued_frame(catalog, text) > 0) return nullptr;
  for (const Catalog::Entry& entry : catalog.fallback_records()) {
    const RecordRule& rule = *entry.record;
    if (rule.block || rule.repeated || !rule.pattern.find(text, 0, head)) continue;
    if (rule.step_from_bar) return nullptr;
    if (rule.admits(text.substr(head.end))) return &entry;
  }
  return nullptr;
}

}  // namespace nanwatch
