#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tail/cursor.h"
#include "tail/encoding.h"
#include "tail/file_system.h"
#include "util/boxed.h"
#include "util/duration.h"
#include "util/fd.h"

namespace nanwatch {

class TextStream;

// What one read of a log brought.
struct Chunk {
  enum class Outcome : std::uint8_t {
    kRead,      // `bytes` may be empty.
    kDoubtful,  // Nothing, for a reason that may pass on a network file system: ask again.
    kMissing,
    kRewritten,  // The path holds other bytes now, and the old file is gone or was emptied.
    kFailed,
    kEnded,  // A pipe has closed.
  };

  Outcome outcome = Outcome::kRead;
  std::string_view bytes;    // In the caller's buffer. UTF-16 text comes as UTF-8.
  Cursor cursor;             // After these bytes. Its path changes when the file was renamed.
  std::uint64_t device = 0;  // With the inode, it tells two names of one file on this host.
  std::uint64_t inode = 0;   // Of what is at the cursor's path now.
  std::optional<std::chrono::sys_time<Duration>> modified;  // Of that file. Empty for a pipe.
  // After a rename, the files that were at the old path since this one left it. If its bytes are
  // gone, a rotated copy of them, if there is one beside the path, and the files rotated after it.
  std::vector<std::string> rotated;
  std::int64_t unread = 0;
  bool more = false;  // The buffer was the limit.
  std::string problem;

  // Why nothing could be read, for the operator.
  [[nodiscard]] std::string reason() const;
};

// Reads one log onwards from a cursor. A file is opened for each read and closed after it, so any
// number can be followed, a deleted one is not pinned, and a stale handle heals. Use it from one
// thread at a time.
class Follower {
 public:
  enum class Medium : std::uint8_t { kLocal, kNetwork, kPipe };

  // Bytes at the front of the buffer that go to checking the cursor.
  static constexpr std::size_t kTailBytes = 512;

  Follower(FileSystem& files, Medium medium);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  // A FIFO then never ends. Without a reader, its next writer would block for ever.
  void outlast_writers() { outlasts_writers_ = true; }

  // `buffer` must be larger than kTailBytes. A pipe waits a moment for input.
  [[nodiscard]] Chunk read(const Cursor& cursor, std::span<char> buffer);

 private:
  struct Damage {
    FileInfo file;
    std::string problem;
  };

  void read_file(Chunk& chunk, std::span<char> buffer);
  [[nodiscard]] bool read_plain(OpenFile& file, const FileInfo& info, Chunk& chunk,
                                std::span<char> buffer);
  void read_compressed(OpenFile& file, const FileInfo& info, Chunk& chunk, std::span<char> buffer);
  [[nodiscard]] std::size_t read_stream(OpenFile& file, const FileInfo& info,
                                        std::span<char> buffer);
  [[nodiscard]] std::string_view without_unflushed(std::string_view read, Chunk& chunk);
  [[nodiscard]] bool fill_from_pipe(const std::string& path, std::span<char> buffer);
  void read_pipe(Chunk& chunk, std::span<char> buffer);
  [[nodiscard]] bool follow_rename(Chunk& chunk, std::span<char> buffer);
  [[nodiscard]] std::vector<std::string> find_copies(const Cursor& cursor, std::span<char> buffer);
  [[nodiscard]] bool is_copy(const std::string& path, const Cursor& cursor, std::span<char> buffer);
  [[nodiscard]] bool still_in_doubt();

  FileSystem& files_;
  Medium medium_;
  bool outlasts_writers_ = false;
  int doubts_ = 0;
  bool searched_ = false;               // For a file that has gone; once is enough.
  std::optional<Encoding> encoding_;    // Of a file that is not compressed.
  std::unique_ptr<TextStream> stream_;  // Of a pipe, or of a compressed file until its end.
  Boxed<Damage> damaged_;               // Such a file is tried again only when it changes.
  Fd pipe_;
};

}  // namespace nanwatch
