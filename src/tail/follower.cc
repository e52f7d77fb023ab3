#include "tail/follower.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "tail/discovery.h"
#include "tail/gzip.h"
#include "util/error.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

using Outcome = Chunk::Outcome;

constexpr int kReadsInDoubt = 4;
constexpr int kPipeWaitMilliseconds = 100;

// NULs do not count: a log truncated under its writer starts with a run of them.
bool is_binary(std::string_view start) {
  start = start.substr(0, 1024);
  const auto controls = std::ranges::count_if(start, [](unsigned char byte) {
    return byte != 0 && byte < ' ' && byte != '\x1b' && (byte < '\a' || byte > '\r');
  });
  return controls >= 4 && controls * 32 > std::ssize(start);
}

void remember_tail(Cursor& cursor, std::string_view before_offset) {
  const std::size_t length = std::min(before_offset.size(), Follower::kTailBytes);
  cursor.tail_length = length;
  cursor.tail_hash = stable_hash(before_offset.substr(before_offset.size() - length));
}

bool tail_matches(const Cursor& cursor, std::string_view read) {
  return cursor.tail_length == 0 ||
         (read.size() >= cursor.tail_length &&
          stable_hash(read.substr(0, cursor.tail_length)) == cursor.tail_hash);
}

void deliver(Chunk& chunk, std::string_view text) {
  if (chunk.cursor.decoded == 0 && is_binary(text)) {
    chunk.outcome = Outcome::kNotText;
    return;
  }
  chunk.bytes = text;
  chunk.cursor.decoded += std::ssize(text);
}

}  // namespace

std::string Chunk::reason() const {
  if (outcome == Outcome::kMissing) return "there is no such file";
  if (outcome == Outcome::kNotText) return "it is not text, nor text compressed with gzip";
  return problem.empty() ? "it changed while it was read" : problem;
}

Follower::Follower(FileSystem& files, Medium medium) : files_(files), medium_(medium) {}

Follower::~Follower() = default;

Chunk Follower::read(const Cursor& cursor, std::span<char> buffer) {
  Chunk chunk{.cursor = cursor};
  try {
    if (medium_ == Medium::kPipe) {
      read_pipe(chunk, buffer);
    } else {
      read_file(chunk, buffer);
    }
  } catch (const Error& problem) {
    gzip_.reset();
    return {.outcome = Outcome::kFailed, .cursor = cursor, .problem = problem.what()};
  }
  if (chunk.outcome == Outcome::kRead) doubts_ = 0;
  return chunk;
}

void Follower::read_file(Chunk& chunk, std::span<char> buffer) {
  const auto file = files_.open(chunk.cursor.path);
  const FileInfo info = file ? file->info() : FileInfo{};
  if (file && info.kind != FileKind::kFile) throw Error("it is not a regular file");
  // Even where the new file starts with the same banner, the rest of the old one comes first.
  chunk.device = info.device;
  chunk.inode = info.inode;
  if (chunk.cursor.inode != 0 && info.inode != chunk.cursor.inode &&
      !std::exchange(searched_, !file) && follow_rename(chunk, buffer)) {
    searched_ = false;
    return;
  }
  if (!file) {
    chunk.outcome = Outcome::kMissing;
  } else if (!read_plain(*file, info, chunk, buffer)) {
    chunk.outcome = still_in_doubt() ? Outcome::kDoubtful : Outcome::kRewritten;
  }
}

// The size is never trusted: it may be cached, and a truncated file may have grown back past the
// offset. False when the bytes before the offset are not the ones that were read.
bool Follower::read_plain(OpenFile& file, const FileInfo& info, Chunk& chunk,
                          std::span<char> buffer) {
  Cursor& cursor = chunk.cursor;
  if (cursor.compressed && cursor.offset == 0) {
    read_compressed(file, info, chunk, buffer);
    return true;
  }
  std::string_view read(buffer.data(), file.read_at(cursor.offset - cursor.tail_length, buffer));
  if (!tail_matches(cursor, read)) return false;
  cursor.inode = info.inode;
  const std::size_t tail = cursor.tail_length;
  if (read.size() == tail || (cursor.offset == 0 && read == "\x1f")) return true;
  if (cursor.compressed || (cursor.offset == 0 && read.starts_with("\x1f\x8b"))) {
    cursor.compressed = true;
    cursor.offset = cursor.tail_length = 0;
    read_compressed(file, info, chunk, buffer);
    return true;
  }

  chunk.more = read.size() == buffer.size();
  // NFS returns NULs for bytes that another host has not flushed yet. Those that stay are real.
  const std::size_t nul = medium_ == Medium::kNetwork ? read.find('\0', tail) : read.npos;
  const bool in_old_run = nul == tail && tail > 0 && read[tail - 1] == '\0';
  if (nul != read.npos && !in_old_run && (nul > tail || still_in_doubt())) {
    read = read.substr(0, nul);
    chunk.more = nul > tail;
    if (nul == tail) chunk.outcome = Outcome::kDoubtful;
  }
  deliver(chunk, read.substr(tail));
  if (chunk.outcome != Outcome::kRead) return true;
  cursor.offset += std::ssize(chunk.bytes);
  remember_tail(cursor, read);
  chunk.unread = std::max<std::int64_t>(0, info.size - cursor.offset);
  return true;
}

void Follower::read_compressed(OpenFile& file, const FileInfo& info, Chunk& chunk,
                               std::span<char> buffer) {
  Cursor& cursor = chunk.cursor;
  if (info.size == damaged_size_) throw Error("{}", damage_);
  if (!gzip_ || gzip_->bytes_out() > cursor.decoded) gzip_ = std::make_unique<GzipReader>();
  std::size_t count = 0;
  try {
    // A decoder's state cannot be saved, so after a restart the text already read is skipped.
    do {
      count = gzip_->read(file, buffer);
    } while (count > 0 && gzip_->bytes_out() <= cursor.decoded);
  } catch (const Error& problem) {
    if (gzip_->bytes_in() >= info.size || gzip_->bytes_out() > GzipReader::kFreeBytes) {
      damaged_size_ = info.size;
      damage_ = problem.what();
    }
    throw;
  }
  cursor.inode = info.inode;
  chunk.unread = std::max<std::int64_t>(0, info.size - gzip_->bytes_in());
  chunk.more = count > 0;
  if (count > 0) {
    const auto fresh = static_cast<std::size_t>(gzip_->bytes_out() - cursor.decoded);
    return deliver(chunk, {buffer.data() + count - fresh, fresh});
  }
  cursor.offset = std::exchange(gzip_, nullptr)->bytes_in();
  const std::int64_t length = std::min<std::int64_t>(cursor.offset, kTailBytes);
  remember_tail(cursor,
                {buffer.data(), file.read_at(cursor.offset - length, buffer.first(length))});
}

bool Follower::follow_rename(Chunk& chunk, std::span<char> buffer) {
  const std::string old_path = chunk.cursor.path;
  const std::string folder = folder_of(old_path);
  const std::size_t name_at = old_path.rfind('/') + 1;
  const auto info = files_.stat(folder);
  if (!info || info->kind != FileKind::kFolder) return false;
  const std::string name = old_path.substr(name_at);
  const auto children = files_.list(folder);
  for (const auto& child : children) {
    if (child.kind != FileKind::kFile || child.inode != chunk.cursor.inode) continue;
    // With no bytes to compare, only the name can tell a rotated log from a reused inode.
    if (chunk.cursor.decoded == 0 && !child.name.starts_with(name)) continue;
    Chunk moved{.cursor = chunk.cursor};
    moved.cursor.path = old_path.substr(0, name_at) + child.name;
    const auto file = files_.open(moved.cursor.path);
    if (!file) continue;
    const FileInfo found = file->info();
    if (!read_plain(*file, found, moved, buffer)) continue;
    moved.device = found.device;
    moved.inode = found.inode;
    for (const auto& other : children) {
      if (other.name.starts_with(name) && written_before(child.name, other.name) &&
          written_before(other.name, name)) {
        moved.rotated.push_back(old_path.substr(0, name_at) + other.name);
      }
    }
    chunk = std::move(moved);
    return true;
  }
  return false;
}

void Follower::read_pipe(Chunk& chunk, std::span<char> buffer) {
  const bool named = chunk.cursor.path != kStandardInput;
  if (named && !pipe_) {
    // Opened for writing too, it always has a writer: see fifo(7).
    const int access = outlasts_writers_ ? O_RDWR : O_RDONLY;
    pipe_ = Fd(::open(chunk.cursor.path.c_str(), access | O_NONBLOCK | O_CLOEXEC));
    if (!pipe_) throw Error("{}", errno_text());
  }
  pollfd wanted{.fd = named ? pipe_.get() : STDIN_FILENO, .events = POLLIN};
  chunk.more = true;
  // A FIFO without a writer never becomes ready, but a read of it says that it has ended.
  if (::poll(&wanted, 1, kPipeWaitMilliseconds) <= 0 && !named) return;
  const ssize_t count = ::read(wanted.fd, buffer.data(), buffer.size());
  if (count < 0 && errno != EAGAIN && errno != EINTR) throw Error("{}", errno_text());
  if (count > 0) deliver(chunk, {buffer.data(), static_cast<std::size_t>(count)});
  if (count == 0) chunk.outcome = Outcome::kEnded;
}

bool Follower::still_in_doubt() {
  return medium_ == Medium::kNetwork && ++doubts_ <= kReadsInDoubt;
}

}  // namespace nanwatch
