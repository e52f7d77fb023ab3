#include "checkpoint/formats/zip_range.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>

#include "util/error.h"

namespace nanwatch {
namespace {

// libarchive's view of a ByteSource.
struct ZipCursor {
  ByteSource& source;
  la_int64_t position = 0;
  std::array<char, 4096> block{};  // Headers lie far apart, so reading ahead gains nothing.
  std::string failure;

  [[nodiscard]] la_int64_t size() const { return static_cast<la_int64_t>(source.size()); }
  [[nodiscard]] la_int64_t left() const { return size() - position; }
};

la_ssize_t read_block(archive* /*reader*/, void* data, const void** block) {
  ZipCursor& cursor = *static_cast<ZipCursor*>(data);
  const la_int64_t count = std::min<la_int64_t>(std::ssize(cursor.block), cursor.left());
  try {
    cursor.source.read(cursor.position, cursor.block.data(), count);
  } catch (const std::exception& problem) {
    cursor.failure = problem.what();
    return ARCHIVE_FATAL;
  }
  cursor.position += count;
  *block = cursor.block.data();
  return count;
}

la_int64_t skip(archive* /*reader*/, void* data, la_int64_t request) {
  ZipCursor& cursor = *static_cast<ZipCursor*>(data);
  const la_int64_t count = std::clamp<la_int64_t>(request, 0, cursor.left());
  cursor.position += count;
  return count;
}

la_int64_t seek(archive* /*reader*/, void* data, la_int64_t offset, int whence) {
  ZipCursor& cursor = *static_cast<ZipCursor*>(data);
  la_int64_t base = 0;
  if (whence == SEEK_CUR) base = cursor.position;
  if (whence == SEEK_END) base = cursor.size();
  if (offset < -base || offset > cursor.size() - base) return ARCHIVE_FATAL;
  return cursor.position = base + offset;
}

// libarchive converts names to the thread's locale, and in "C" drops those that are not ASCII.
class Utf8Names {
 public:
  Utf8Names() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() { uselocale(before_); }

 private:
  locale_t before_;
};

// libarchive has no call for a member's offset, but it stands there once it has read the header.
// That is observed rather than promised, so a test pins it.
ZipMember current_member(archive* reader, archive_entry* entry) {
  const char* name = archive_entry_pathname(entry);
  if (name == nullptr || archive_entry_size(entry) < 0) throw Error("corrupt zip member header");
  const std::string_view format = archive_format_name(reader);
  const bool deflated = format.ends_with("(deflation)");
  if (archive_entry_is_encrypted(entry) != 0) throw Error("the zip is encrypted");
  if (!deflated && !format.ends_with("(uncompressed)")) {
    throw Error("packed as {}, which torch.load cannot read either", format);
  }
  return {name,
          {.offset = static_cast<std::uint64_t>(archive_filter_bytes(reader, 0)),
           .size = static_cast<std::uint64_t>(archive_entry_size(entry)),
           .deflated = deflated}};
}

}  // namespace

std::vector<ZipMember> list_zip(ByteSource& archive) {
  const Utf8Names names;
  ZipCursor cursor{.source = archive};
  const std::unique_ptr<::archive, decltype(&archive_read_free)> owner(archive_read_new(),
                                                                       archive_read_free);
  ::archive* reader = owner.get();
  archive_read_support_format_zip_seekable(reader);
  archive_read_set_read_callback(reader, read_block);
  archive_read_set_skip_callback(reader, skip);
  archive_read_set_seek_callback(reader, seek);
  archive_read_set_callback_data(reader, &cursor);
  if (archive_read_open1(reader) != ARCHIVE_OK) {
    if (!cursor.failure.empty()) throw Error("{}", cursor.failure);
    throw Error("truncated or still being written: the zip has no directory at its end");
  }

  std::vector<ZipMember> members;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    if (!cursor.failure.empty()) throw Error("{}", cursor.failure);
    if (status != ARCHIVE_OK) {
      const char* problem = archive_error_string(reader);
      throw Error("corrupt zip: {}", problem == nullptr ? "a header cannot be read" : problem);
    }
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    members.push_back(current_member(reader, entry));
    check_fits(members.back().data, archive.size());
  }
  return members;
}

}  // namespace nanwatch
