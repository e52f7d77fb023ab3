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

// These keep nlohmann's templates, which are slow to compile, out of every file that saves a
// struct.
namespace tree {
void put(Json& tree, bool value);
void put(Json& tree, std::int64_t value);
void put(Json& tree, std::uint64_t value);
void put(Json& tree, double value);
void put(Json& tree, std::string_view value);
void make_object(Json& tree, std::size_t room);
void make_list(Json& tree);
[[nodiscard]] Json& add_field(Json& object, const char* name);
[[nodiscard]] Json& add_item(Json& list);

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
void write(Json& to, const T& value);
template <typename T>
void read(const Json& from, T& value);

// State whose type only its owner knows, such as a rule's or a decoder's. It is copied and saved
// like plain data. What was read stays a tree until the owner asks for it, and is saved again
// unchanged if nobody does.
class Any {
 public:
  Any() = default;
  Any(const Any& other) : held_(other.held_ ? other.held_->copy() : nullptr), tree_(other.tree_) {}
  Any(Any&&) noexcept = default;
  Any& operator=(Any other) noexcept {
    held_ = std::move(other.held_);
    tree_ = std::move(other.tree_);
    return *this;
  }
  ~Any() = default;

  // Always ask for the same type. It has its defaults if nothing was read. Throws as read() does.
  template <typename T>
  [[nodiscard]] T& as() {
    if (!held_) {
      auto made = std::make_unique<Held<T>>();
      if (tree_) read(*tree_, made->value);
      held_ = std::move(made);
      tree_.reset();
    }
    return static_cast<Held<T>&>(*held_).value;
  }

  template <typename T>
  [[nodiscard]] T copy_as() const {
    return std::move(Any(*this).as<T>());
  }

  [[nodiscard]] bool empty() const { return !held_ && !tree_; }
  void write_to(Json& to) const;
  void read_from(const Json& from);

 private:
  struct Base {
    virtual ~Base() = default;
    [[nodiscard]] virtual std::unique_ptr<Base> copy() const = 0;
    virtual void write_to(Json& to) const = 0;
  };
  template <typename T>
  struct Held final : Base {
    [[nodiscard]] std::unique_ptr<Base> copy() const override {
      return std::make_unique<Held>(*this);
    }
    void write_to(Json& to) const override { write(to, value); }
    T value{};
  };

  std::unique_ptr<Base> held_;
  std::shared_ptr<const Json> tree_;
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
void write(Json& to, const T& value) {
  if constexpr (Struct<T>) {
    static const T* const kUsual = new T();
    tree::make_object(to, boost::mp11::mp_size<Fields<T>>::value);
    [&]<template <typename...> class L, typename... Field>(L<Field...>) {
      ((is_default(value.*Field::pointer, kUsual->*Field::pointer)
            ? void()
            : write(tree::add_field(to, Field::name), value.*Field::pointer)),
       ...);
    }(Fields<T>());
  } else if constexpr (std::same_as<T, Any>) {
    value.write_to(to);
  } else if constexpr (Optional<T>) {
    write(to, *value);
  } else if constexpr (Time<T>) {
    write(to, value.time_since_epoch().count());
  } else if constexpr (List<T>) {
    tree::make_list(to);
    for (const auto& item : value) {
      if constexpr (Map<T>) {
        write(tree::add_item(to), item.first);
        write(tree::add_item(to), item.second);
      } else {
        write(tree::add_item(to), item);
      }
    }
  } else if constexpr (NamedEnum<T>) {
    tree::put(to, name_of(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    tree::put(to, static_cast<Widened<T>>(value));
  } else {
    tree::put(to, std::string_view(value));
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

// CBOR, which unlike JSON text holds NaN and bytes that are not UTF-8. Reading throws Error.
[[nodiscard]] std::string to_cbor(const std::function<void(Json&)>& fill);
void from_cbor(std::string_view bytes, const std::function<void(const Json&)>& take);

template <typename T>
[[nodiscard]] std::string encode(const T& value) {
  return to_cbor([&](Json& to) { write(to, value); });
}

template <typename T>
[[nodiscard]] T decode(std::string_view bytes) {
  T value;
  from_cbor(bytes, [&](const Json& from) { read(from, value); });
  return value;
}

}  // namespace nanwatch::saved
