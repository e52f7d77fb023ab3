#include "util/saved.h"

namespace nanwatch::saved {

void Any::write_to(Writer& to) const {
  if (held_) return held_->write_to(to);
  to.bytes += encoded_ ? std::string_view(*encoded_) : "\xA0";  // An empty object.
}

void Any::read_from(Reader& from) {
  held_.reset();
  encoded_ = std::make_shared<const std::string>(from.whole_value());
}

}  // namespace nanwatch::saved
