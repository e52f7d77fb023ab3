#include "util/saved.h"

#include <bit>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>

namespace nanwatch::saved {
namespace {

template <typename T>
void get_checked(const Json& tree, T& value) try {
  tree.get_to(value);
} catch (const Json::exception& problem) {
  throw Error("{}", problem.what());
}

// To the same bytes as write() gave it, so that a state which was only read counts as unchanged.
void write_tree(Writer& to, const Json& tree) {
  if (tree.is_structured()) {
    tree.is_object() ? to.begin_object() : to.begin_list();
    for (auto item = tree.begin(); item != tree.end(); ++item) {
      if (tree.is_object()) to.put(std::string_view(item.key()));
      write_tree(to, *item);
    }
    return to.end();
  }
  if (tree.is_string()) return to.put(std::string_view(tree.get_ref<const std::string&>()));
  if (tree.is_boolean()) return to.put(tree.get<bool>());
  if (tree.is_number_float()) return to.put(tree.get<double>());
  if (tree.is_number_unsigned()) return to.put(tree.get<std::uint64_t>());
  if (tree.is_number()) return to.put(tree.get<std::int64_t>());
  to.bytes += '\xF6';  // Null.
}

}  // namespace

void Writer::put_bytes(std::uint8_t first, std::uint64_t rest, int count) {
  bytes += static_cast<char>(first);
  while (count-- > 0) bytes += static_cast<char>(rest >> 8 * count);
}

void Writer::put_head(std::uint8_t type, std::uint64_t number) {
  if (number < 24) return put_bytes(type << 5 | number, 0, 0);
  const int size = number >> 8 == 0 ? 0 : number >> 16 == 0 ? 1 : number >> 32 == 0 ? 2 : 3;
  put_bytes(type << 5 | (24 + size), number, 1 << size);
}

void Writer::put(bool value) { bytes += value ? '\xF5' : '\xF4'; }

void Writer::put(std::uint64_t value) { put_head(0, value); }

void Writer::put(std::int64_t value) { value < 0 ? put_head(1, -1 - value) : put_head(0, value); }

void Writer::put(double value) {
  if (std::abs(value) <= FLT_MAX && static_cast<float>(value) == value)
    return put_bytes(0xFA, std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4);
  put_bytes(0xFB, std::bit_cast<std::uint64_t>(value), 8);
}

void Writer::put(std::string_view value) {
  put_head(3, value.size());
  bytes += value;
}

namespace tree {

void get(const Json& tree, bool& value) { get_checked(tree, value); }
void get(const Json& tree, std::int64_t& value) { get_checked(tree, value); }
void get(const Json& tree, std::uint64_t& value) { get_checked(tree, value); }
void get(const Json& tree, double& value) { get_checked(tree, value); }
void get(const Json& tree, std::string& value) { get_checked(tree, value); }

std::size_t size(const Json& tree) { return tree.size(); }

const Json& item(const Json& list, std::size_t index) {
  if (!list.is_array() || index >= list.size()) throw Error("a list is missing or too short");
  return list[index];
}

const Json& field(const Json& object, std::size_t index, std::string_view& name) {
  if (!object.is_object()) throw Error("an object is missing");
  const auto& [key, value] = object.get_ref<const Json::object_t&>().data()[index];
  name = key;
  return value;
}

}  // namespace tree

void Any::write_to(Writer& to) const {
  if (held_) return held_->write_to(to);
  to.bytes += encoded_ ? std::string_view(*encoded_) : "\xA0";  // An empty object.
}

void Any::read_from(const Json& from) {
  Writer writer;
  write_tree(writer, from);
  held_.reset();
  encoded_ = std::make_shared<const std::string>(std::move(writer.bytes));
}

void from_cbor(std::string_view bytes, const std::function<void(const Json&)>& take) try {
  take(Json::from_cbor(bytes));
} catch (const Json::exception& problem) {
  throw Error("{}", problem.what());
}

}  // namespace nanwatch::saved
