#pragma once

#include <algorithm>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <cstdint>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

#include "util/enum_names.h"
#include "util/error.h"
#include "util/saved_bytes.h"

// Saves plain data by name. A struct with a BOOST_DESCRIBE_STRUCT becomes an object of the fields
// that differ from their defaults, an enum its name, and a map a list of keys and values in turn.
// So fields can be added and reordered freely. Renaming one, or changing its default, needs a
// migration: reading throws Error for a name that is neither a field's nor in `kRetiredFields`.
namespace nanwatch::saved {

template <typename T>
concept Struct = boost::describe::has_describe_members<T>::value;
template <typename T>
concept Optional = requires(T& x) { x.has_value(); };
template <typename T>
concept Time = requires(T& x) { x.time_since_epoch(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = std::ranges::range<T> && !std::same_as<T, std::string>;
template <typename T>
concept Array = List<T> && requires { std::tuple_size<T>::value; };

template <typename T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_public>;
template <typename T>
using Widened = std::conditional_t<
    std::same_as<T, bool>, bool,
    std::conditional_t<std::floating_point<T>, double,
                       std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>>;

template <typename T>
void write(Writer& to, const T& value);
template <typename T>
void read(Reader& from, T& value);

template <typename T>
[[nodiscard]] std::string encode(const T& value) {
  Writer writer;
  write(writer, value);
  return std::move(writer.bytes);
}

template <typename T>
[[nodiscard]] T decode(std::string_view bytes) {
  T value{};
  Reader from(bytes);
  read(from, value);
  from.expect_end();
  return value;
}

// State whose type only its owner knows, such as a rule's or a decoder's. It is copied and saved
// like plain data. What was read stays encoded until the owner asks for it, and is saved again
// unchanged if nobody does.
class Any {
 public:
  Any() = default;
  Any(const Any& other)
      : held_(other.held_ ? other.held_->copy() : nullptr), encoded_(other.encoded_) {}
  Any(Any&&) noexcept = default;
  Any& operator=(Any other) noexcept {
    held_ = std::move(other.held_);
    encoded_ = std::move(other.encoded_);
    return *this;
  }
  ~Any() = default;

  // Holds `value` encoded, which is quicker than a copy that is only to be saved.
  template <typename T>
  [[nodiscard]] static Any of(const T& value) {
    Any any;
    std::string bytes = encode(value);
    bytes.shrink_to_fit();
    any.encoded_ = std::make_shared<const std::string>(std::move(bytes));
    return any;
  }

  // Always ask for the same type. It has its defaults if nothing was read. Throws as read() does.
  template <typename T>
  [[nodiscard]] T& as() {
    if (!held_) hold<T>();
    return static_cast<Held<T>&>(*held_).value;
  }

  template <typename T>
  [[nodiscard]] T copy_as() const {
    return std::move(Any(*this).as<T>());
  }

  [[nodiscard]] bool empty() const { return !held_ && !encoded_; }
  void write_to(Writer& to) const;
  void read_from(Reader& from);

 private:
  struct Base {
    virtual ~Base() = default;
    [[nodiscard]] virtual std::unique_ptr<Base> copy() const = 0;
    virtual void write_to(Writer& to) const = 0;
  };
  template <typename T>
  struct Held final : Base {
    [[nodiscard]] std::unique_ptr<Base> copy() const override {
      return std::make_unique<Held>(*this);
    }
    void write_to(Writer& to) const override { write(to, value); }
    T value{};
  };

  template <typename T>
  [[gnu::noinline]] void hold() {
    auto made = std::make_unique<Held<T>>();
    if (encoded_) made->value = decode<T>(*encoded_);
    held_ = std::move(made);
    encoded_.reset();
  }

  std::unique_ptr<Base> held_;
  std::shared_ptr<const std::string> encoded_;
};

// Lists and optionals are empty by default.
template <typename T>
[[nodiscard]] bool is_default(const T& value, const T& usual) {
  if constexpr (Struct<T>) {
    return [&]<template <typename...> class L, typename... Field>(L<Field...>) {
      return (is_default(value.*Field::pointer, usual.*Field::pointer) && ...);
    }(Fields<T>());
  } else if constexpr (Optional<T>) {
    return !value;
  } else if constexpr (Array<T>) {
    return std::equal(value.begin(), value.end(), usual.begin(),
                      is_default<typename T::value_type>);
  } else if constexpr (List<T> || std::same_as<T, Any>) {
    return value.empty();
  } else {
    return value == usual;
  }
}

template <typename T>
void write(Writer& to, const T& value) {
  if constexpr (Struct<T>) {
    static const T* const kUsual = new T();
    to.begin_object();
    [&]<template <typename...> class L, typename... Field>(L<Field...>) {
      ((is_default(value.*Field::pointer, kUsual->*Field::pointer)
            ? void()
            : (to.put(std::string_view(Field::name)), write(to, value.*Field::pointer))),
       ...);
    }(Fields<T>());
    to.end();
  } else if constexpr (std::same_as<T, Any>) {
    value.write_to(to);
  } else if constexpr (Optional<T>) {
    write(to, *value);
  } else if constexpr (Time<T>) {
    write(to, value.time_since_epoch().count());
  } else if constexpr (List<T>) {
    to.begin_list();
    for (const auto& item : value) {
      if constexpr (Map<T>) {
        write(to, item.first);
        write(to, item.second);
      } else {
        write(to, item);
      }
      to.end_item();
    }
    to.end();
  } else if constexpr (NamedEnum<T>) {
    to.put(name_of(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    to.put(static_cast<Widened<T>>(value));
  } else {
    to.put(std::string_view(value));
  }
}

template <typename T>
[[nodiscard]] bool is_retired([[maybe_unused]] std::string_view name) {
  if constexpr (requires { T::kRetiredFields; })
    return std::ranges::count(T::kRetiredFields, name) > 0;
  return false;
}

template <typename T>
void read(Reader& from, T& value) {
  if constexpr (Struct<T>) {
    for (bool more = from.begin(); more; more = from.more()) {
      const std::string_view name = from.text();
      const bool known = [&]<template <typename...> class L, typename... Field>(L<Field...>) {
        return ((name == Field::name && (read(from, value.*Field::pointer), true)) || ...);
      }(Fields<T>());
      if (known) continue;
      if (!is_retired<T>(name)) throw Error("the field '{}' is unknown", name);
      (void)from.whole_value();
    }
  } else if constexpr (std::same_as<T, Any>) {
    value.read_from(from);
  } else if constexpr (Optional<T>) {
    read(from, value.emplace(typename T::value_type{}));
  } else if constexpr (Time<T>) {
    typename T::rep count = 0;
    read(from, count);
    value = T(typename T::duration(count));
  } else if constexpr (Map<T>) {
    for (bool more = from.begin(); more; more = from.more()) {
      typename T::key_type key{};
      read(from, key);
      read(from, value[key]);
    }
  } else if constexpr (Array<T>) {
    std::size_t count = 0;
    for (bool more = from.begin(); more; more = from.more()) {
      if (count == value.size()) throw Error("a list is too long");
      read(from, value[count++]);
    }
  } else if constexpr (List<T>) {
    for (bool more = from.begin(); more; more = from.more()) {
      typename T::value_type item{};
      read(from, item);
      value.insert(value.end(), std::move(item));
    }
  } else if constexpr (NamedEnum<T>) {
    const std::string_view name = from.text();
    const auto named = enum_named<T>(name);
    if (!named) throw Error("the value '{}' is unknown", name);
    value = *named;
  } else if constexpr (std::is_arithmetic_v<T>) {
    Widened<T> wide{};
    from.get(wide);
    value = static_cast<T>(wide);
  } else {
    value = from.text();
  }
}

}  // namespace nanwatch::saved
