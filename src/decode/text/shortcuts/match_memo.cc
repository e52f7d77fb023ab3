#include "decode/text/shortcuts/match_memo.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "decode/text/shortcuts/pattern_syntax.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLongestMemoLine = 512;
constexpr std::size_t kShapesRemembered = 2048;
constexpr std::size_t kMostQuestions = 48;  // About one shape.

thread_local MatchMemo* current_memo = nullptr;

}  // namespace

struct MatchMemo::Shape {
  struct Asked {
    std::uint64_t asker = 0;
    std::uint64_t place = 0;
    Answer answer;
  };

  std::string text;  // With every digit as 0.
  std::vector<Asked> asked;
  std::size_t passer_by = 0;  // The hash of a line that takes this one's place if it comes again.
};

MatchMemo::MatchMemo(std::string_view line) : line_(line) { current_memo = this; }

MatchMemo::~MatchMemo() { current_memo = nullptr; }

std::uint64_t MatchMemo::new_asker() {
  static std::atomic<std::uint64_t> askers = 0;
  return askers += kKindsOfQuestion;
}

MatchMemo::Shape* MatchMemo::shape_of(std::string_view line) {
  if (line.size() > kLongestMemoLine) return nullptr;
  // Blocks of a fixed size, so that the compiler uses vectors.
  constexpr std::size_t kBlock = 16;
  thread_local std::array<char, kLongestMemoLine> zeroed;
  line.copy(zeroed.data(), line.size());
  for (std::size_t at = 0; at < line.size(); at += kBlock) {
    for (char* byte = &zeroed[at]; byte < &zeroed[at] + kBlock; ++byte)
      *byte = static_cast<char>(with_digit_as_zero(*byte));
  }
  const std::string_view text(zeroed.data(), line.size());
  const std::size_t hash = std::hash<std::string_view>()(text);
  thread_local std::vector<Shape> shapes(kShapesRemembered);
  Shape& shape = shapes[hash % kShapesRemembered];
  if (shape.text == text) {
    shape.passer_by = 0;
    return &shape;
  }
  if (std::exchange(shape.passer_by, hash) != hash) return nullptr;
  shape.text = text;
  shape.asked.clear();
  return &shape;
}

MatchMemo::Answer* MatchMemo::answer_to(const Question& question) {
  MatchMemo* memo = current_memo;
  if (memo == nullptr) return nullptr;
  const std::size_t begin = std::bit_cast<std::uintptr_t>(question.text.data()) -
                            std::bit_cast<std::uintptr_t>(memo->line_.data());
  if (begin > memo->line_.size() || question.text.size() > memo->line_.size() - begin)
    return nullptr;
  if (!std::exchange(memo->looked_up_, true)) memo->shape_ = shape_of(memo->line_);
  if (memo->shape_ == nullptr) return nullptr;

  std::vector<Shape::Asked>& asked = memo->shape_->asked;
  const std::uint64_t place = begin << 32 | question.text.size() << 16 | question.from;
  const auto is_same = [&](const Shape::Asked& known) {
    return known.asker == question.asker && known.place == place;
  };
  std::size_t& at = memo->next_;
  if (at >= asked.size() || !is_same(asked[at]))
    at = std::ranges::find_if(asked, is_same) - asked.begin();
  if (at == kMostQuestions) {
    asked.clear();
    at = 0;
  }
  if (at == asked.size()) asked.push_back({question.asker, place});
  return &asked[at++].answer;
}

}  // namespace nanwatch
