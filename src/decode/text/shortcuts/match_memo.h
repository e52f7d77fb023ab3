#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <string_view>

namespace nanwatch {

// While one of these exists, its thread's patterns remember what they find in its line, and answer
// from memory for a later line that differs only in its digits. That spares RE2 the progress bars,
// warnings and prefixes that a log repeats. The memory is the thread's, and is a few MiB at most.
class MatchMemo {
 public:
  struct Question {
    std::uint64_t asker = 0;  // From new_asker(), plus what kind of question it is.
    std::string_view text;
    std::size_t from = 0;
  };

  struct Answer {
    enum class State : std::uint8_t { kNew, kKnown, kDependsOnDigits };

    State state = State::kNew;
    boost::container::small_vector<std::uint32_t, 6> numbers;  // The asker's own.
  };

  static constexpr std::uint64_t kKindsOfQuestion = 8;

  // `line` must stay as it is for as long as this object lasts.
  explicit MatchMemo(std::string_view line);
  MatchMemo(const MatchMemo&) = delete;
  MatchMemo& operator=(const MatchMemo&) = delete;
  ~MatchMemo();

  // Calls `search`, and tells whether all that patterns found in `line` meanwhile, they would also
  // find with other digits in it.
  [[nodiscard]] static bool holds_for_any_digits(std::string_view line,
                                                 const std::function<void()>& search);

  // A number above 0 for a pattern or a catalog, which unlike its address is never used again.
  [[nodiscard]] static std::uint64_t new_asker();

  // Where to look the answer up and to keep it, until the next call. Null unless the text is part
  // of the current line, and a line like that has come before.
  [[nodiscard]] static Answer* answer_to(const Question& question);

 private:
  struct Shape;

  [[nodiscard]] static Shape* remembered(std::string_view line);

  std::string_view line_;
  MatchMemo* outer_;
  bool missed_ = false;  // A question was not kept.
  bool looked_up_ = false;
  Shape* shape_ = nullptr;
  std::size_t next_ = 0;  // The questions about a shape tend to come in the same order.
};

}  // namespace nanwatch
