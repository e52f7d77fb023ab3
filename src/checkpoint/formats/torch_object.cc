#include "checkpoint/formats/torch_object.h"

#include <unordered_map>

#include "util/text.h"

namespace nanwatch {
namespace {

using Kind = PickleNode::Kind;

constexpr std::size_t kMaxTensors = 2'000'000;
constexpr std::size_t kMaxNameBytes = 4096;
// A shared container is listed under each of its names, but only this often: a few lines of
// pickle can share one in more ways than there is time to list.
constexpr int kMaxVisits = 16;

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

std::uint64_t integer_storage_bytes(std::string_view type) {
  static constexpr std::pair<std::string_view, int> kSizes[] = {
      {"LongStorage", 8},    {"IntStorage", 4},      {"QInt32Storage", 4},   {"ShortStorage", 2},
      {"CharStorage", 1},    {"ByteStorage", 1},     {"BoolStorage", 1},     {"QInt8Storage", 1},
      {"QUInt8Storage", 1},  {"QUInt4x2Storage", 1}, {"QUInt2x4Storage", 1}, {"UntypedStorage", 1},
      {"_UntypedStorage", 1}};
  for (const auto& [name, bytes] : kSizes) {
    if (name == type) return bytes;
  }
  throw Error("unknown storage type '{}'", shortened(type, 60));
}

std::optional<std::int64_t> first_integer(const PickleNode& root,
                                          std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const PickleNode* value = root.find(key);
    if (value != nullptr && value->kind == Kind::kInteger && value->integer >= 0) {
      return value->integer;
    }
  }
  return std::nullopt;
}

ProgressMark mark_in(const PickleNode& dict) {
  return {.epoch = first_integer(dict, {"cur_epoch", "epoch"}),
          .step = first_integer(dict, {"batch_idx_train", "global_step", "global_steps",
                                       "num_updates", "iteration", "iter", "iter_num", "step"})};
}

class TensorFinder {
 public:
  explicit TensorFinder(const std::map<std::string, Extent>& storages) : storages_(storages) {}

  FileLayout layout_of(const PickleNode& root) {
    walk(root);
    for (const auto& [what, found] : notes_) {
      layout_.notes.push_back(fmt::format("{}: {}, such as '{}'", what, found.first, found.second));
    }
    return std::move(layout_);
  }

 private:
  struct Visits {
    int count = 0;
    bool open = false;
  };

  void walk(const PickleNode& node) {
    if (node.kind == Kind::kPersistentId) return add_bare_storage(node);
    if (node.kind != Kind::kCall && node.items.empty()) return;
    Visits& visits = visits_[&node];
    if (visits.open || (++visits.count > kMaxVisits && !is_plain_tensor(node))) return;
    if (++depth_ > kMaxPickleDepth) throw pickle_too_deep();
    visits.open = true;
    if (node.kind == Kind::kCall) walk_call(node.callee->text, *node.arguments);
    walk_items(node);
    if (node.state != nullptr) walk(*node.state);
    visits.open = false;
    --depth_;
  }

  void walk_items(const PickleNode& node) {
    const std::size_t stride = node.keyed ? 2 : 1;
    for (std::size_t i = 0; i < node.items.size(); i += stride) {
      const PickleNode& value = *node.items[i + stride - 1];
      if (node.keyed) walk(*node.items[i]);  // An optimizer keys its state by parameter.
      if (value.arguments == nullptr && value.items.empty()) continue;
      const std::size_t length = path_.size();
      path_ += '/' + (node.keyed ? node.items[i]->as_key(i / 2) : std::to_string(i));
      walk(value);
      path_.resize(length);
    }
  }

  static bool rebuilds_tensor(std::string_view function) {
    return function == "torch._utils._rebuild_tensor" ||
           function == "torch._utils._rebuild_tensor_v2" ||
           function == "torch._utils._rebuild_tensor_v3";
  }

  static bool is_plain_tensor(const PickleNode& node) {
    return node.kind == Kind::kCall && rebuilds_tensor(node.callee->text) && node.items.empty();
  }

  void walk_call(std::string_view function, const PickleNode& arguments) {
    if (rebuilds_tensor(function)) {
      add_tensor(arguments, function.ends_with("_v3"));
    } else if (function.starts_with("torch._utils._rebuild_parameter")) {
      walk(arguments.at(0));
      if (arguments.items.size() > 3) walk(arguments.at(3));
    } else if (function.starts_with("torch._tensor._rebuild_from_type")) {
      if (++depth_ > kMaxPickleDepth) throw pickle_too_deep();
      walk_call(arguments.at(0).text, arguments.at(2));
      --depth_;
      walk(arguments.at(3));
    } else if (function.ends_with("reg._reconstructor")) {
      walk(arguments.at(2));  // Before protocol 2, the items of a subclass of dict or list.
    } else if (function == "torch._utils._rebuild_meta_tensor_no_storage") {
      add_note("meta tensors, which have no data to check");
    } else {
      walk(arguments);
    }
  }

  void add_tensor(const PickleNode& arguments, bool names_dtype) {
    const std::optional<StorageId> id = storage_id(arguments.at(0));
    if (!id) throw Error("corrupt pickle: the tensor '{}' has no storage", name());
    const Dtype* dtype = names_dtype ? torch_dtype(arguments.at(6)) : id->dtype;
    if (dtype != nullptr) {
      Shape shape = arguments.at(2).counts();
      TensorView view = TensorView::of(arguments.at(1).count(), shape, arguments.at(3).counts());
      add(*id, *dtype, std::move(shape), std::move(view));
    } else if (names_dtype && arguments.at(6).text.starts_with("torch.float")) {
      add_note("tensors of a float type that was not checked");
    }
  }

  // Nothing says which of its elements are in use, so all of them are counted.
  void add_bare_storage(const PickleNode& node) {
    const std::optional<StorageId> id = storage_id(node);
    if (id && id->untyped) add_note("storages of unknown type, which were not checked");
    if (!id || id->dtype == nullptr) return;
    add_note("storages outside any known kind of tensor, counted whole");
    const Shape shape{id->bytes / id->element_bytes};
    add(*id, *id->dtype, shape, TensorView::of(0, shape, {1}));
  }

  void add(const StorageId& id, const Dtype& dtype, Shape shape, TensorView view) {
    const Extent& storage = storages_.at(id.key);
    if (checked_multiply(view.end(), dtype.format.element_bytes()) > storage.size) {
      throw Error("corrupt: the tensor '{}' reaches past its storage", name());
    }
    if (layout_.tensors.size() == kMaxTensors) {
      throw Error("the file is over the limit of {} tensors", kMaxTensors);
    }
    layout_.tensors.push_back({name(),
                               &dtype,
                               std::move(shape),
                               {TensorPiece{.storage = storage, .view = std::move(view)}}});
  }

  void add_note(std::string_view what) {
    auto& [count, example] = notes_[what];
    if (count++ == 0) example = name();
  }

  [[nodiscard]] std::string name() const {
    return path_.empty() ? path_ : path_.substr(1, kMaxNameBytes);
  }

  const std::map<std::string, Extent>& storages_;
  FileLayout layout_;
  std::string path_;  // Each key follows a slash.
  std::size_t depth_ = 0;
  std::unordered_map<const PickleNode*, Visits> visits_;
  std::map<std::string_view, std::pair<std::size_t, std::string>> notes_;
};

}  // namespace

std::optional<StorageId> storage_id(const PickleNode& persistent_id) {
  if (persistent_id.kind != Kind::kPersistentId) return std::nullopt;
  const PickleNode& id = *persistent_id.arguments;
  if (id.at(0).text == "module") return std::nullopt;
  if (id.at(0).text != "storage") throw Error("corrupt pickle: an unknown kind of persistent id");
  if (id.items.size() > 5 && !id.at(5).items.empty()) {
    throw Error("it holds storage views from before PyTorch 0.4, which nanwatch does not read");
  }
  const std::string_view type = last_part(id.at(1).text);
  const Dtype* dtype = find_dtype(&Dtype::torch_storage, type);
  const std::uint64_t element_bytes =
      dtype != nullptr ? dtype->format.element_bytes() : integer_storage_bytes(type);
  return StorageId{.key = id.at(2).as_key(0),
                   .dtype = dtype,
                   .untyped = type.ends_with("UntypedStorage"),
                   .element_bytes = element_bytes,
                   .bytes = checked_multiply(id.at(4).count(), element_bytes)};
}

const Dtype* torch_dtype(const PickleNode& global) {
  if (global.kind != Kind::kGlobal) throw Error("corrupt pickle: a tensor has no type");
  return find_dtype(&Dtype::name, last_part(global.text));
}

FileLayout torch_layout(const Pickle& pickle, const std::map<std::string, Extent>& storages) {
  const PickleNode& root = pickle.root();
  FileLayout layout = TensorFinder(storages).layout_of(root);
  layout.mark = mark_in(root);
  if (const PickleNode* meta = root.find("meta")) layout.mark.fill_from(mark_in(*meta));
  // Some trainers keep their step in the last entry of a history.
  const PickleNode* history = root.find("optimizer_history");
  if (!layout.mark.step && history != nullptr && !history->items.empty()) {
    layout.mark.step = first_integer(*history->items.back(), {"num_updates"});
  }
  return layout;
}

}  // namespace nanwatch
