#include "store/row_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace nanwatch {
namespace {

constexpr std::size_t kRowsInAStatement = 1024;

std::string_view phase_of(const Layout& layout, const Metric& metric) {
  const bool validation =
      layout.kind == RecordKind::kValidation || metric.role == Role::kValidation;
  return validation ? "validation" : "train";
}

// An epoch's mean is no batch loss, whatever its name.
std::string_view role_of(const Layout& layout, const Metric& metric) {
  const bool mean = layout.kind == RecordKind::kSummary && metric.role == Role::kLoss;
  return name_of(mean ? Role::kRunningMean : metric.role);
}

std::string slot_text(std::string_view metric, std::string_view phase, std::string_view role) {
  return fmt::format("{}\n{}\n{}\n", metric, phase, role);
}

}  // namespace

RowWriter::RowWriter(sqlite::Connection& database)
    : database_(database),
      inserter_(database),
      add_segment_(
          database.prepare("INSERT INTO segments (run_id, log, number) VALUES (?, ?, ?)")) {
  std::map<std::int64_t, std::string> texts;
  auto slots =
      database.prepare("SELECT layout, metric, phase, role FROM slots ORDER BY layout, slot");
  while (slots.next())
    texts[slots.integer(0)] += slot_text(slots.bytes(1), slots.bytes(2), slots.bytes(3));
  for (auto& [id, text] : texts) stored_layouts_.emplace(std::move(text), id);
}

void RowWriter::write(std::int64_t run, std::uint32_t log, const Rows& rows) {
  // In key order, each page is filled once.
  std::vector<std::uint32_t> order(rows.rows.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(rows.rows, {}, &Rows::Row::segment))
    std::ranges::stable_sort(order, {},
                             [&](std::uint32_t index) { return rows.rows[index].segment; });
  const Rows::Row* previous = nullptr;
  std::int64_t segment = 0;
  const std::vector<std::int64_t>* layouts = nullptr;
  table_rows_.clear();
  for (const std::uint32_t index : order) {
    const Rows::Row& row = rows.rows[index];
    if (previous == nullptr || previous->segment != row.segment)
      segment = segment_id(run, {log, row.segment});
    if (previous == nullptr || previous->layout != row.layout) layouts = &layout_ids(*row.layout);
    previous = &row;
    for (std::size_t part = 0; part < layouts->size(); ++part) {
      const std::size_t count =
          std::min<std::size_t>(kSlots, row.layout->metrics.size() - part * kSlots);
      table_rows_.push_back(
          {(segment << kSequenceBits) + row.sequence + static_cast<std::int64_t>(part),
           (*layouts)[part], &row,
           std::span(rows.values).subspan(row.first_value + part * kSlots, count)});
    }
    if (table_rows_.size() >= kRowsInAStatement) {
      inserter_.insert(table_rows_);
      table_rows_.clear();
    }
  }
  inserter_.insert(table_rows_);
}

void RowWriter::place(std::int64_t run, const Placements& placements) {
  if (std::exchange(placed_[run], placements).lock() == placements) return;
  std::vector<const Placement*> wanted;
  for (const Placement& placement : *placements) wanted.push_back(&placement);
  std::ranges::stable_sort(wanted, {}, &Placement::id);
  auto found = wanted.begin();
  auto update = database_.prepare(
      "UPDATE segments SET rank = ?, attempt = ?, after_epoch = ?, after_step = ? WHERE id = ?");
  for (auto& [id, stored] : segments_of(run)) {
    while (found != wanted.end() && (*found)->id < id) ++found;
    const Placement placement =
        found != wanted.end() && (*found)->id == id ? **found : Placement{id};
    if (placement == stored.placement) continue;
    const Position after = placement.repeats_until.value_or(Position{});
    update.run(placement.rank, placement.attempt, after.epoch, after.step, stored.id);
    stored.placement = placement;
  }
}

std::map<SegmentId, RowWriter::Stored>& RowWriter::segments_of(std::int64_t run) {
  const auto [segments, added] = segments_.try_emplace(run);
  if (!added) return segments->second;
  auto query = database_.prepare(
      "SELECT id, log, number, rank, attempt, after_epoch, after_step FROM segments WHERE run_id = "
      "?");
  for (query.with(run); query.next();) {
    Placement placement{{static_cast<std::uint32_t>(query.integer(1)),
                         static_cast<std::uint32_t>(query.integer(2))}};
    if (!query.is_null(3)) placement.rank = query.integer(3);
    if (!query.is_null(4)) placement.attempt = query.integer(4);
    Position after;
    if (!query.is_null(5)) after.epoch = query.real(5);
    if (!query.is_null(6)) after.step = query.integer(6);
    if (after.known()) placement.repeats_until = after;
    segments->second[placement.id] = {query.integer(0), placement};
  }
  return segments->second;
}

std::int64_t RowWriter::segment_id(std::int64_t run, SegmentId id) {
  const auto [stored, added] = segments_of(run).try_emplace(id);
  if (added) {
    placed_.erase(run);
    add_segment_.run(run, id.log, id.index);
    stored->second = {database_.last_id(), {id}};
  }
  return stored->second.id;
}

const std::vector<std::int64_t>& RowWriter::layout_ids(const Layout& layout) {
  const auto [ids, added] = layouts_.try_emplace(&layout);
  for (std::size_t from = 0; added && from < layout.metrics.size(); from += kSlots) {
    const auto part =
        std::span(layout.metrics)
            .subspan(from, std::min<std::size_t>(kSlots, layout.metrics.size() - from));
    std::string text;
    for (const Metric& metric : part)
      text += slot_text(metric.name, phase_of(layout, metric), role_of(layout, metric));
    const auto [stored, is_new] =
        stored_layouts_.try_emplace(text, std::ssize(stored_layouts_) + 1);
    ids->second.push_back(stored->second);
    if (!is_new) continue;
    auto insert = database_.prepare("INSERT INTO slots VALUES (?, ?, ?, ?, ?)");
    int slot = 0;
    for (const Metric& metric : part) {
      insert.run(stored->second, slot++, metric.name, phase_of(layout, metric),
                 role_of(layout, metric));
    }
  }
  return ids->second;
}

}  // namespace nanwatch
