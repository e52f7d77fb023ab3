#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

#include "util/enum_names.h"
#include "util/error.h"
#include "util/json.h"

// Saves plain data by name. A struct with a BOOST_DESCRIBE_STRUCT becomes an object of the fields
// that differ from their defaults, an enum its name, and a map a list of keys and values in turn.
// So fields can be added and reordered freely. Renaming or removing one, or changing its default,
// needs a migration: reading throws Error for a name that it does not know.
namespace nanwatch::saved {

// Writes CBOR (RFC 8949) without making a tree of it first, which would take ten times the memory.
class Writer {
 public:
  void put(bool value);
  void put(std::int64_t value);
  void put(std::uint64_t value);
  void put(double value);
  void put(std::string_view value);
  void begin_object() { bytes += '\xBF'; }
  void begin_list() { bytes += '\x9F'; }
  void end() { bytes += '\xFF'; }

  std::string bytes;

 private:
  void put_head(std::uint8_t type, std::uint64_t number);
  void put_bytes(std::uint8_t first, std::uint64_t rest, int count);
};

// These keep nlohmann's templates, which are slow to compile, out of every file that reads a
// struct.
namespace tree {
void get(const Json& tree, bool& value);
void get(const Json& tree, std::int64_t& value);
void get(const Json& tree, std::uint64_t& value);
void get(const Json& tree, double& value);
void get(const Json& tree, std::string& value);
[[nodiscard]] std::size_t size(const Json& tree);
[[nodiscard]] const Json& item(const Json& list, std::size_t index);
[[nodiscard]] const Json& field(const Json& object, std::size_t index, std::string_view& name);
}  // namespace tree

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
void read(const Json& from, T& value);

// CBOR, which unlike JSON text holds NaN and bytes that are not UTF-8. Reading throws Error.
void from_cbor(std::string_view bytes, const std::function<void(const Json&)>& take);

template <typename T>
[[nodiscard]] std::string encode(const T& value) {
  Writer writer;
  write(writer, value);
  return std::move(writer.bytes);
}

template <typename T>
[[nodiscard]] T decode(std::string_view bytes) {
  T value{};
  from_cbor(bytes, [&](const Json& from) { read(from, value); });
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
    if (!held_) {
      auto made = std::make_unique<Held<T>>();
      if (encoded_) made->value = decode<T>(*encoded_);
      held_ = std::move(made);
      encoded_.reset();
    }
    return static_cast<Held<T>&>(*held_).value;
  }

  template <typename T>
  [[nodiscard]] T copy_as() const {
    return std::move(Any(*this).as<T>());
  }

  [[nodiscard]] bool empty() const { return !held_ && !encoded_; }
  void write_to(Writer& to) const;
  void read_from(const Json& from);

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
void read(const Json& from, T& value) {
  if constexpr (Struct<T>) {
    for (std::size_t index = 0; index < tree::size(from); ++index) {
      std::string_view name;
      const Json& field = tree::field(from, index, name);
      const bool known = [&]<template <typename...> class L, typename... Field>(L<Field...>) {
        return ((name == Field::name && (read(field, value.*Field::pointer), true)) || ...);
      }(Fields<T>());
      if (!known) throw Error("the field '{}' is unknown", name);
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
    for (std::size_t index = 0; index < tree::size(from); index += 2) {
      typename T::key_type key{};
      read(tree::item(from, index), key);
      read(tree::item(from, index + 1), value[key]);
    }
  } else if constexpr (Array<T>) {
    for (std::size_t index = 0; index < value.size(); ++index)
      read(tree::item(from, index), value[index]);
  } else if constexpr (List<T>) {
    for (std::size_t index = 0; index < tree::size(from); ++index) {
      typename T::value_type item{};
      read(tree::item(from, index), item);
      value.insert(value.end(), std::move(item));
    }
  } else if constexpr (NamedEnum<T>) {
    std::string name;
    tree::get(from, name);
    const auto named = enum_named<T>(name);
    if (!named) throw Error("the value '{}' is unknown", name);
    value = *named;
  } else if constexpr (std::is_arithmetic_v<T>) {
    Widened<T> wide{};
    tree::get(from, wide);
    value = static_cast<T>(wide);
  } else {
    tree::get(from, value);
  }
}

}  // namespace nanwatch::saved
