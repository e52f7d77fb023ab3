#pragma once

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
    Record record;                     // Its values last until the next call.
    std::optional<std::int64_t> rank;  // These three override what the prefixes say.
    std::optional<std::int64_t> world;
    std::optional<LogTime> time;
    bool over_limit = false;  // Metrics were dropped or renamed.
  };

  explicit RecordReader(LayoutTable& layouts) : layouts_(layouts) {}

  // Succeeds only for a body of a remembered shape, which also proves that it holds nothing else.
  [[nodiscard]] bool read_familiar(const Catalog::Entry& entry, const Match& head,
                                   std::string_view body, Result& result);
  // False when the line turns out to hold no metric.
  [[nodiscard]] bool read(const Catalog::Entry& entry, const Match& head, std::string_view body,
                          Result& result);

 private:
  enum class Use : std::uint8_t { kDrop, kMetric, kStep, kEpoch, kRank };
  struct ValueSlot {
    std::string before;
    Use use = Use::kDrop;
  };
  struct Shape {
    std::vector<int> captures;  // Those of the head that are metrics.
    std::vector<ValueSlot> slots;
    std::string tail;
    const Layout* layout = nullptr;
    bool complete = true;
    bool over_limit = false;
  };

  [[nodiscard]] bool follow(const Shape& shape, const Catalog::Entry& entry, const Match& head,
                            std::string_view body, Result& result);
  [[nodiscard]] Shape learn(const Catalog::Entry& entry, const Match& head, std::string_view body);
  void reduce_to_essentials(Shape& shape, Layout layout);
  [[nodiscard]] std::optional<Role> role_of(const Format& format, const std::string& name);

  LayoutTable& layouts_;
  std::unordered_map<const RecordRule*, std::vector<Shape>> shapes_;  // Latest first.
  std::unordered_map<const Format*, std::unordered_map<std::string, std::optional<Role>>> roles_;
  std::vector<double> values_;
};

}  // namespace nanwatch
