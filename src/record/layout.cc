#include "record/layout.h"

namespace nanwatch {

const Layout* LayoutTable::intern(Layout layout, Room room) {
  Key key{layout.kind, layout.metrics, layout.primary, layout.decaying};
  const std::scoped_lock lock(mutex_);
  if (const auto known = layouts_.find(key); known != layouts_.end()) return &known->second;
  if (room == Room::kLimited && (layouts_.size() >= kMaxLayouts || names_ >= kMaxNames)) {
    return nullptr;
  }
  names_ += layout.metrics.size();
  for (std::size_t index = layout.metrics.size(); index-- > 0;) {
    layout.first_of[static_cast<std::size_t>(layout.metrics[index].role)] = index;
  }
  return &layouts_.emplace(std::move(key), std::move(layout)).first->second;
}

}  // namespace nanwatch
