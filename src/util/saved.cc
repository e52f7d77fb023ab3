#include "util/saved.h"

#include <nlohmann/json.hpp>

namespace nanwatch::saved {
namespace {

template <typename T>
void get_checked(const Json& tree, T& value) try {
  tree.get_to(value);
} catch (const Json::exception& problem) {
  throw Error("{}", problem.what());
}

}  // namespace

namespace tree {

void put(Json& tree, bool value) { tree = value; }
void put(Json& tree, std::int64_t value) { tree = value; }
void put(Json& tree, std::uint64_t value) { tree = value; }
void put(Json& tree, double value) { tree = value; }
void put(Json& tree, std::string_view value) { tree = value; }

void make_object(Json& tree, std::size_t room) {
  tree = Json::object();
  // An object that grows copies its fields, since their keys are const.
  tree.get_ref<Json::object_t&>().reserve(room);
}

void make_list(Json& tree) { tree = Json::array(); }

Json& add_field(Json& object, const char* name) {
  return object.get_ref<Json::object_t&>().emplace_back(name, nullptr).second;
}

Json& add_item(Json& list) { return list.emplace_back(); }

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

void Any::write_to(Json& to) const {
  if (held_) held_->write_to(to);
  if (tree_) to = *tree_;
}

void Any::read_from(const Json& from) {
  held_.reset();
  tree_ = std::make_shared<const Json>(from);
}

std::string to_cbor(const std::function<void(Json&)>& fill) {
  Json tree;
  fill(tree);
  std::string bytes;
  Json::to_cbor(tree, bytes);
  return bytes;
}

void from_cbor(std::string_view bytes, const std::function<void(const Json&)>& take) try {
  take(Json::from_cbor(bytes));
} catch (const Json::exception& problem) {
  throw Error("{}", problem.what());
}

}  // namespace nanwatch::saved
