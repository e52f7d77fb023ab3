#include "checkpoint/formats/pickle.h"

namespace nanwatch {

Error pickle_too_deep() {
  return Error("the pickle nests deeper than the limit of {} levels", kMaxPickleDepth);
}

const PickleNode* PickleNode::find(std::string_view key) const {
  for (const PickleNode* holder : {this, state}) {
    if (holder == nullptr || !holder->keyed) continue;
    for (std::size_t i = 0; i < holder->items.size(); i += 2) {
      if (holder->items[i]->kind == Kind::kText && holder->items[i]->text == key) {
        return holder->items[i + 1];
      }
    }
  }
  return nullptr;
}

const PickleNode& PickleNode::at(std::string_view key) const {
  const PickleNode* value = find(key);
  if (value == nullptr) throw Error("corrupt pickle: '{}' is missing", key);
  return *value;
}

const PickleNode& PickleNode::at(std::size_t index) const {
  if (index >= items.size()) throw Error("corrupt pickle: an argument is missing");
  return *items[index];
}

std::uint64_t PickleNode::count() const {
  if (kind != Kind::kInteger || integer < 0) {
    throw Error("corrupt pickle: a size, stride or offset is not a number from 0 up");
  }
  return integer;
}

Shape PickleNode::counts() const {
  const PickleNode& tuple = kind == Kind::kCall ? arguments->at(0) : *this;
  if (tuple.kind != Kind::kContainer) throw Error("corrupt pickle: a shape is not a tuple");
  Shape numbers;
  for (const PickleNode* item : tuple.items) numbers.push_back(item->count());
  return numbers;
}

std::string PickleNode::as_key(std::size_t position) const {
  if (kind == Kind::kText) return text;
  return kind == Kind::kInteger ? std::to_string(integer) : std::to_string(position);
}

}  // namespace nanwatch
