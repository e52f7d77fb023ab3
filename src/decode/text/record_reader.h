#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "decode/text/catalog.h"
#include "decode/text/message.h"

namespace nanwatch {

// Turns the head and body of a line into a record. Lines of one trainer differ only in their
// numbers, so it remembers the text between them, and reads the next such line with one comparison
// and one conversion per value. One reader serves one thread.
class RecordReader {
 public:
  struct Result {
    Result() = default;
    Result(const Result&) = delete;
    Result& operator=(const Result&) = delete;
    ~Result() = default;

    [[nodiscard]] bool has_values() const { return !values.empty() || validation != nullptr; }

    // Under `repeats_validation`, the values that are left out of the record. Null without any.
    const Layout* validation = nullptr;
    boost::container::small_vector<double, 2> validation_values;
    std::optional<std::int64_t> rank;  // These three override what the prefixes say.
    std::optional<std::int64_t> world;
    std::optional<LogTime> time;
    bool over_limit = false;  // Metrics were dropped or renamed.
    bool null_loss = false;   // Its loss is a null, read as NaN.
    bool holds_tag = false;   // Under some launcher, part of the body would be another line.
    Record record;
    // What the record's values point into. Each result has its own, because a held record may be
    // read again while a new one waits.
    boost::container::small_vector<double, 32> values;
  };

  RecordReader(const Catalog& catalog, LayoutTable& layouts)
      : catalog_(catalog), layouts_(layouts) {}

  // Succeeds only for a body of a remembered shape, which also proves that it holds nothing else.
  [[nodiscard]] bool read_familiar(const Catalog::Entry& entry, const Match& head,
                                   std::string_view body, Result& result);
  // False when the line turns out to hold no metric.
  [[nodiscard]] bool read(const Catalog::Entry& entry, const Match& head, std::string_view body,
                          Result& result);

  void take_shapes_of(const RecordReader& other) { shapes_ = other.shapes_; }

 private:
  enum class Use : std::uint8_t {
    kDrop,
    kMetric,
    kValidation,
    kStep,
    kEpoch,
    kRank,
    kNull,
    kDropNull
  };
  struct ValueSlot {
    std::string before;
    Use use = Use::kDrop;
  };
  struct Shape {
    std::vector<int> captures;  // Those of the head that are metrics.
    std::vector<ValueSlot> slots;
    std::string tail;
    const Layout* layout = nullptr;
    const Layout* validation = nullptr;
    double step_unit = 1;
    bool complete = true;
    bool holds_tag = false;
    bool null_loss = false;
    bool over_limit = false;
  };

  using RuleShapes = std::pair<const RecordRule*, std::vector<Shape>>;  // Latest first.

  [[nodiscard]] std::vector<Shape>& shapes_of(const RecordRule& rule);
  [[nodiscard]] bool follow(const Shape& shape, const Catalog::Entry& entry, const Match& head,
                            std::string_view body, Result& result);
  [[nodiscard]] Shape learn(const Catalog::Entry& entry, const Match& head, std::string_view body);
  [[nodiscard]] const Pair* find_null_loss(const Catalog::Entry& entry,
                                           const std::vector<Pair>& pairs, std::string_view body);
  void reduce_to_essentials(Shape& shape, Layout layout);
  [[nodiscard]] std::optional<Role> role_of(const Format& format, const std::string& name);

  const Catalog& catalog_;
  LayoutTable& layouts_;
  std::vector<RuleShapes> shapes_;
  std::unordered_map<const Format*, std::unordered_map<std::string, std::optional<Role>>> roles_;
};

// A line, and the record that it was read as.
struct RecordReading {
  void take_head(const Match& head) {
    head_begin = head.begin;
    steps_in_epoch = head[Group::kStepsInEpoch];
  }

  const Catalog::Entry* entry = nullptr;
  std::size_t head_begin = 0;
  std::string_view steps_in_epoch;
  RecordReader::Result result;
};

}  // namespace nanwatch
