#pragma once

#include <algorithm>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// An enum with a BOOST_DESCRIBE_ENUM has names: kMissingLoss is "missing_loss". They appear in
// JSON, in users' files and in databases, so enumerators can be reordered but not renamed. Their
// values must count from 0, in the order described.
namespace nanwatch {

template <typename Enum>
concept NamedEnum = boost::describe::has_describe_enumerators<Enum>::value;

// "kMissingLoss" as "missing_loss". The text lasts as long as the program.
[[nodiscard]] std::string_view enumerator_name(std::string_view identifier);

template <NamedEnum Enum>
[[nodiscard]] const std::vector<std::string_view>& names_of() {
  // Never destroyed: a thread that is stuck in a read may outlive main.
  static const auto* const kNames =
      []<template <typename...> class List, typename... Each>(List<Each...>) {
        static_assert(std::is_same_v<std::index_sequence<static_cast<std::size_t>(Each::value)...>,
                                     std::index_sequence_for<Each...>>);
        return new std::vector<std::string_view>{enumerator_name(Each::name)...};
      }(boost::describe::describe_enumerators<Enum>());
  return *kNames;
}

template <NamedEnum Enum>
inline constexpr std::size_t kCountOf =
    boost::mp11::mp_size<boost::describe::describe_enumerators<Enum>>::value;

template <NamedEnum Enum>
[[nodiscard]] std::string_view name_of(Enum value) {
  return names_of<Enum>().at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
[[nodiscard]] std::optional<Enum> enum_named(std::string_view name) {
  const auto& names = names_of<Enum>();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace nanwatch
