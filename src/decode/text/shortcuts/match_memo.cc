#include "decode/text/shortcuts/match_memo.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "decode/text/shortcuts/line_shape.h"

namespace nanwatch {
namespace {

constexpr std::size_t kShapesRemembered = 2048;
constexpr std::size_t kMostQuestions = 64;  // About one shape.

thread_local MatchMemo* current_memo = nullptr;

}  // namespace

struct MatchMemo::Shape {
  struct Asked {
    std::uint64_t asker = 0;
    std::uint64_t place = 0;
    Answer answer;
  };

  std::vector<Asked> asked;
};

MatchMemo::MatchMemo(std::string_view line)
    : line_(line), outer_(std::exchange(current_memo, this)) {}

MatchMemo::~MatchMemo() { current_memo = outer_; }

bool MatchMemo::holds_for_any_digits(std::string_view line, const std::function<void()>& search) {
  Shape shape;
  MatchMemo memo(line);
  memo.looked_up_ = true;
  memo.shape_ = &shape;
  search();
  return !memo.missed_ && std::ranges::all_of(shape.asked, [](const Shape::Asked& asked) {
    return asked.answer.state == Answer::State::kKnown;
  });
}

std::uint64_t MatchMemo::new_asker() {
  static std::atomic<std::uint64_t> askers = 0;
  return askers += kKindsOfQuestion;
}

MatchMemo::Shape* MatchMemo::remembered(std::string_view line) {
  thread_local ByLineShape<Shape> shapes(kShapesRemembered);
  return shapes.find(line);
}

MatchMemo::Answer* MatchMemo::answer_to(const Question& question) {
  MatchMemo* memo = current_memo;
  if (memo == nullptr) return nullptr;
  const std::size_t begin = std::bit_cast<std::uintptr_t>(question.text.data()) -
                            std::bit_cast<std::uintptr_t>(memo->line_.data());
  if (begin > memo->line_.size() || question.text.size() > memo->line_.size() - begin) {
    memo->missed_ = true;
    return nullptr;
  }
  if (!std::exchange(memo->looked_up_, true)) memo->shape_ = remembered(memo->line_);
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
    memo->missed_ = true;
    at = 0;
  }
  if (at == asked.size()) asked.push_back({question.asker, place});
  return &asked[at++].answer;
}

}  // namespace nanwatch
