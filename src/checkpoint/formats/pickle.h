#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/formats/byte_source.h"
#include "checkpoint/formats/view.h"
#include "util/error.h"

namespace nanwatch {

constexpr std::uint64_t kMaxPickleBytes = std::uint64_t{1} << 30;
constexpr std::size_t kMaxPickleObjects = 32'000'000;
constexpr std::size_t kMaxPickleDepth = 256;

[[nodiscard]] Error pickle_too_deep();

// One object of a pickle. Nodes are shared and can form cycles.
struct PickleNode {
  enum class Kind : std::uint8_t {
    kOther,  // None, a float, bytes or a very large integer: nothing a scan looks at.
    kInteger,
    kText,    // Cut at 1024 bytes.
    kGlobal,  // `text` is "module.name".
    kContainer,
    kCall,          // Recorded, never made.
    kPersistentId,  // The id is `arguments`.
  };

  Kind kind = Kind::kOther;
  bool keyed = false;  // `items` alternate between key and value.
  std::int64_t integer = 0;
  std::string text;
  std::vector<const PickleNode*> items;  // A call has them too, as OrderedDict() does.
  const PickleNode* callee = nullptr;
  const PickleNode* arguments = nullptr;
  const PickleNode* state = nullptr;

  // A dict's value or an object's attribute; null when there is none.
  [[nodiscard]] const PickleNode* find(std::string_view key) const;
  // As part of a tensor's name. A key that is neither text nor a number goes by its position.
  [[nodiscard]] std::string as_key(std::size_t position) const;

  // These throw when the node is not what they expect.
  [[nodiscard]] const PickleNode& at(std::string_view key) const;
  [[nodiscard]] const PickleNode& at(std::size_t index) const;
  [[nodiscard]] std::uint64_t count() const;  // An integer from 0 up.
  [[nodiscard]] Shape counts() const;         // A tuple of them, or a torch.Size.
};

// Reads a pickle of protocol 0 to 5 as inert data: no global is looked up and nothing is called.
class Pickle {
 public:
  // Reads from `offset` to the pickle's end. Throws when it is damaged or past a limit.
  Pickle(ByteSource& source, std::uint64_t offset);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const PickleNode& root() const { return *root_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }  // The offset after it.
  [[nodiscard]] const std::vector<const PickleNode*>& persistent_ids() const { return ids_; }

 private:
  class Interpreter;

  std::deque<PickleNode> nodes_;
  std::vector<const PickleNode*> ids_;
  const PickleNode* root_ = nullptr;
  std::uint64_t end_ = 0;
};

}  // namespace nanwatch
