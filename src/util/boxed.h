#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace nanwatch {

// An optional that takes only a pointer's room while it is empty. It is for what each of 100,000
// ranks may have, and few do.
template <typename T>
class Boxed {
 public:
  using value_type = T;

  Boxed() = default;
  Boxed(std::nullopt_t /*nothing*/) {}
  Boxed(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(const Boxed& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(const Boxed& other) {  // NOLINT(*-self-assignment): it copies first.
    value_ = Boxed(other).value_;
    return *this;
  }
  Boxed& operator=(Boxed&&) noexcept = default;
  ~Boxed() = default;

  T& emplace(T value) { return *(value_ = std::make_unique<T>(std::move(value))); }
  void reset() { value_.reset(); }

  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  [[nodiscard]] T& operator*() { return *value_; }
  [[nodiscard]] const T& operator*() const { return *value_; }
  [[nodiscard]] T* operator->() { return value_.get(); }
  [[nodiscard]] const T* operator->() const { return value_.get(); }
  [[nodiscard]] const T& or_default() const {
    static const T kDefault{};
    return value_ ? *value_ : kDefault;
  }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace nanwatch
