#include <algorithm>
#include <utility>

#include "decode/metrics/json_object.h"
#include "decode/metrics/metric_format.h"
#include "decode/metrics/row_decoder.h"
#include "util/text.h"

namespace nanwatch {

struct CsvState {
  LineSplitter lines;
  std::string separator;  // Empty until the header is found.
  std::vector<std::string> header;
  std::string open_row;  // Up to a line ending inside quotes.
  InputCounts input;
  StepGatherer::State step;
};
BOOST_DESCRIBE_STRUCT(CsvState, (), (lines, separator, header, open_row, input, step))

namespace {

constexpr std::int64_t kLinesBeforeHeader = 20;

// The cells of a row, without padding and outer quotes. Only numbers and names are wanted, so a
// doubled quote stays as it is.
void split_row(std::string_view row, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  bool quoted = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= row.size(); ++at) {
    if (at < row.size() && row[at] == '"') quoted = !quoted;
    if (at < row.size() && (quoted || row[at] != separator)) continue;
    std::string_view cell = trimmed(row.substr(begin, at - begin));
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"')
      cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    begin = at + 1;
  }
}

// The separator with which `row` names a loss and a counter, if there is one.
std::optional<char> separator_of_header(const MetricNames& names, std::string_view row) {
  constexpr std::size_t kLongestName = 80;
  std::vector<std::string_view> cells;
  for (const char separator : {',', ';', '\t', '|'}) {
    split_row(row, separator, cells);
    bool has_loss = false;
    bool has_counter = false;
    for (const std::string_view cell : cells) {
      if (cell.size() > kLongestName) continue;
      const NameMeaning meaning = names.meaning_of(cell);
      has_loss = has_loss || meaning.is_any_loss() || meaning.role == Role::kValidation;
      has_counter = has_counter || meaning.is_counter();
    }
    if (has_loss && has_counter) return separator;
  }
  return std::nullopt;
}

bool is_blank(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "N/A" || cell == "n/a" || cell == "None" ||
         cell == "null" || cell == "-";
}

std::optional<double> number_in_cell(std::string_view cell) {
  // Python prints some numbers with their type: tensor(1.5, device='cuda:0').
  if (const std::size_t open = cell.find('('); open != cell.npos && cell.ends_with(')'))
    cell = cell.substr(open + 1, cell.find_first_of(",)", open) - open - 1);
  if (cell.starts_with('+')) cell.remove_prefix(1);
  return whole_number_in(cell, cell.find(',') == std::string_view::npos ? '.' : ',');
}

class CsvDecoder final : public RowDecoder<CsvState> {
 public:
  CsvDecoder(const MetricNames& names, MetricFile file, CsvState state)
      : RowDecoder(std::move(file), std::move(state)), names_(names) {
    name_columns();
  }

 private:
  void name_columns() {
    columns_.clear();
    for (const std::string& name : state_.header) columns_.push_back(gatherer_.id_of(name));
  }

  void read(Line line, RecordSink& sink) override {
    std::string joined;
    if (!state_.open_row.empty()) {
      // A line that is a row by itself shows that the quote before it was never closed.
      joined = std::exchange(state_.open_row, {}) + ' ' + std::string(line.text);
      split_row(line.text, state_.separator.front(), texts_);
      if (texts_.size() == columns_.size() || joined.size() > kMaxLineBytes) {
        pass_over(line.number - 1, "a quote is not closed", sink);
      } else {
        line.text = joined;
      }
    }
    if (state_.separator.empty()) {
      if (line.number > kLinesBeforeHeader || !read_header(line.text))
        ++state_.input.unrecognised_lines;
    } else if (std::ranges::count(line.text, '"') % 2 != 0) {
      state_.open_row = line.text;
    } else {
      read_row(line, sink);
    }
  }

  bool read_header(std::string_view row) {
    const auto separator = separator_of_header(names_, row);
    if (!separator) return false;
    state_.separator = *separator;
    split_row(row, *separator, texts_);
    state_.header.assign(texts_.begin(), texts_.end());
    name_columns();
    return true;
  }

  void read_row(const Line& line, RecordSink& sink) {
    split_row(line.text, state_.separator.front(), texts_);
    if (std::ranges::all_of(texts_, &std::string_view::empty)) return;
    while (texts_.size() > columns_.size() && texts_.back().empty()) texts_.pop_back();
    cells_.clear();
    bool any_number = false;
    bool any_unread = false;
    for (std::size_t index = 0; index < std::min(texts_.size(), columns_.size()); ++index) {
      const auto value = number_in_cell(texts_[index]);
      any_number = any_number || value;
      if (!columns_[index]) continue;
      const bool still_coming = !line.whole && index + 1 == texts_.size();
      if (value || (is_blank(texts_[index]) && !still_coming)) {
        cells_.push_back({*columns_[index], value});
      } else if (const NameMeaning& means = gatherer_.meaning(*columns_[index]); !still_coming) {
        any_unread = any_unread || means.is_any_loss() || means.is_counter();
      }
    }
    // A resumed run may append a header of its own.
    if (!any_number && read_header(line.text)) return;
    // Some writers leave out the blanks at the end of a row.
    if (!any_number || texts_.size() > columns_.size()) {
      return pass_over(line.number, "it does not fit the header", sink);
    }
    if (any_unread) pass_over(line.number, "its loss or step is not a number", sink);
    if (line.whole || texts_.size() == columns_.size())
      gatherer_.add_row(cells_, line.number, line.text, line.whole, sink);
  }

  void pass_over(std::int64_t line, std::string_view problem, RecordSink& sink) {
    ++state_.input.unrecognised_lines;
    gatherer_.report_damage(line, problem, sink);
  }

  const MetricNames& names_;
  std::vector<std::optional<StepGatherer::NameId>> columns_;
  std::vector<std::string_view> texts_;
  std::vector<StepGatherer::Cell> cells_;
};

// Whether an early line is such a header, or the first line is still being written.
bool starts_as_csv(const MetricNames& names, bool by_name, std::string_view start) {
  constexpr std::size_t kBytesSearched = std::size_t{64} * 1024;
  // Under any other name, it must begin with the header, or a console log could pass for one.
  const std::int64_t last_line = by_name ? kLinesBeforeHeader : 1;
  if (!by_name) start = start.substr(0, start.find('\n') + 1);
  bool found = false;
  std::int64_t count = 0;
  LineSplitter lines;
  InputCounts unused;
  lines.feed(start.substr(0, kBytesSearched), unused, [&](const Line& line) {
    if (found || ++count > last_line) return;
    const bool only_names = line.text.find_first_of(" =:{") == std::string_view::npos;
    found = (by_name || only_names) && separator_of_header(names, line.text);
  });
  return found || (by_name && count == 0 && start.size() < kBytesSearched);
}

}  // namespace

MetricFormat csv_format() {
  return {.name = "csv",
          .accepts = starts_as_csv,
          .open = [](MetricFile file, saved::Any state) -> std::unique_ptr<Decoder> {
            const MetricNames& names = file.names;
            return std::make_unique<CsvDecoder>(names, std::move(file),
                                                std::move(state.as<CsvState>()));
          }};
}

}  // namespace nanwatch
