#include "tail/follower.h"

#include <fcntl.h>
#include <lzma.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tail/compression.h"
#include "tail/discovery.h"
#include "tail/rotation.h"
#include "tail/text_stream.h"
#include "util/error.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

using Outcome = Chunk::Outcome;

constexpr int kReadsInDoubt = 4;
constexpr std::size_t kCopiesTried = 8;  // A compressed one has to be decoded to tell.
constexpr std::size_t kCompressedPieceBytes = 65536;
constexpr std::size_t kLongestCharacter = 4;
constexpr int kPipeWaitMilliseconds = 100;

void deliver(Chunk& chunk, std::string_view text) {
  chunk.bytes = text;
  chunk.cursor.decoded += std::ssize(text);
}

std::uint64_t hash_of_tail(std::string_view tail) {
  return lzma_crc64(reinterpret_cast<const std::uint8_t*>(tail.data()), tail.size(), 0);
}

void remember_tail(Cursor& cursor, std::string_view before_offset) {
  cursor.tail_length = std::min(before_offset.size(), Follower::kTailBytes);
  cursor.tail_hash = hash_of_tail(before_offset.substr(before_offset.size() - cursor.tail_length));
}

bool tail_matches(const Cursor& cursor, std::string_view read) {
  if (cursor.tail_length == 0) return true;
  if (read.size() < cursor.tail_length) return false;
  const std::string_view tail = read.substr(0, cursor.tail_length);
  // Cursors from older databases have the second, which is ten times as slow.
  return hash_of_tail(tail) == cursor.tail_hash || stable_hash(tail) == cursor.tail_hash;
}

Encoding read_encoding(OpenFile& file) {
  std::array<char, kSignatureBytes> start{};
  return encoding_of({start.data(), file.read_at(0, start)});
}

}  // namespace

std::string Chunk::reason() const {
  if (outcome == Outcome::kMissing) return "there is no such file";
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
    if (medium_ != Medium::kPipe) stream_.reset();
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
  chunk.modified = info.modified;
  const bool just_left = chunk.cursor.inode != 0 && info.inode != chunk.cursor.inode &&
                         !std::exchange(searched_, !file);
  if (just_left && follow_rename(chunk, buffer)) {
    searched_ = false;
    return;
  }
  if (!file) {
    chunk.outcome = Outcome::kMissing;
    // If it was compressed, only the copy's name goes on showing its age.
    if (just_left && chunk.cursor.decoded > 0) chunk.rotated = find_copies(chunk.cursor, buffer);
  } else if (!read_plain(*file, info, chunk, buffer)) {
    chunk.outcome = still_in_doubt() ? Outcome::kDoubtful : Outcome::kRewritten;
    if (chunk.outcome == Outcome::kRewritten) chunk.rotated = find_copies(chunk.cursor, buffer);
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
  if (read.size() == tail || (cursor.offset == 0 && !has_signature(read))) return true;
  if (cursor.compressed || (cursor.offset == 0 && compression_of(read) != nullptr)) {
    cursor.compressed = true;
    cursor.offset = cursor.tail_length = 0;
    read_compressed(file, info, chunk, buffer);
    return true;
  }
  if (std::cmp_equal(cursor.offset, tail)) encoding_ = encoding_of(read);
  if (!encoding_) encoding_ = read_encoding(file);

  chunk.more = read.size() == buffer.size();
  if (medium_ == Medium::kNetwork) read = without_unflushed(read, chunk);
  std::string_view text = read.substr(tail);
  std::string utf16;
  if (*encoding_ != Encoding::kUtf8) {
    // The offset passes only whole characters, so there is no state to save between reads.
    utf16 = read;
    if (read.size() == buffer.size() && read.size() < tail + kLongestCharacter) {
      utf16.resize(tail + kLongestCharacter);  // Room for one character, whatever the buffer.
      utf16.resize(file.read_at(cursor.offset - cursor.tail_length, utf16));
    }
    std::string_view rest = std::string_view(utf16).substr(tail);
    if (cursor.offset % 2 != 0 && !rest.empty()) rest.remove_prefix(1);
    text = {buffer.data(), convert_utf16(*encoding_, rest, buffer)};
    read = std::string_view(utf16).substr(0, utf16.size() - rest.size());
    chunk.more = read.size() > tail && (chunk.more || !rest.empty());
  }
  deliver(chunk, text);
  if (chunk.outcome != Outcome::kRead) return true;
  cursor.offset += std::ssize(read.substr(tail));
  remember_tail(cursor, read);
  chunk.unread = std::max<std::int64_t>(0, info.size - cursor.offset);
  return true;
}

// NFS returns NULs for bytes that another host has not flushed yet. Those that stay are real.
std::string_view Follower::without_unflushed(std::string_view read, Chunk& chunk) {
  const std::size_t tail = chunk.cursor.tail_length;
  const std::string_view character("\0\0", code_unit_bytes(*encoding_));
  std::size_t nul = read.find(character, tail);
  while (nul != read.npos && (nul - tail) % character.size() != 0)
    nul = read.find(character, nul + 1);
  const bool in_old_run = nul == tail && read.substr(0, tail).ends_with(character);
  if (nul == read.npos || in_old_run || (nul == tail && !still_in_doubt())) return read;
  chunk.more = nul > tail;
  if (nul == tail) chunk.outcome = Outcome::kDoubtful;
  return read.substr(0, nul);
}

void Follower::read_compressed(OpenFile& file, const FileInfo& info, Chunk& chunk,
                               std::span<char> buffer) {
  Cursor& cursor = chunk.cursor;
  if (damaged_ && damaged_->file.size == info.size && damaged_->file.modified == info.modified)
    throw Error("{}", damaged_->problem);
  if (!stream_ || stream_->bytes_out() > cursor.decoded) stream_ = std::make_unique<TextStream>();
  std::size_t count = 0;
  // A decompressor's state cannot be saved, so after a restart the text already read is skipped.
  do {
    count = read_stream(file, info, buffer);
  } while (count > 0 && stream_->bytes_out() <= cursor.decoded);
  cursor.inode = info.inode;
  chunk.unread = std::max<std::int64_t>(0, info.size - stream_->bytes_in());
  chunk.more = count > 0;
  if (count > 0) {
    const auto fresh = static_cast<std::size_t>(stream_->bytes_out() - cursor.decoded);
    return deliver(chunk, {buffer.data() + count - fresh, fresh});
  }
  cursor.offset = std::exchange(stream_, nullptr)->bytes_in();
  const std::int64_t length = std::min<std::int64_t>(cursor.offset, kTailBytes);
  remember_tail(cursor,
                {buffer.data(), file.read_at(cursor.offset - length, buffer.first(length))});
}

// The next text of a compressed file, or 0 at its end.
std::size_t Follower::read_stream(OpenFile& file, const FileInfo& info, std::span<char> buffer) {
  while (true) {
    try {
      const std::size_t count = stream_->read(buffer);
      if (count > 0 || stream_->ended()) return count;
    } catch (const Error& problem) {
      if (!still_in_doubt()) damaged_ = Damage{info, problem.what()};
      throw;
    }
    std::string piece(kCompressedPieceBytes, '\0');
    piece.resize(file.read_at(stream_->bytes_in(), piece));
    stream_->feed(piece);
    if (piece.empty()) stream_->end();
  }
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
    moved.modified = found.modified;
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

std::vector<std::string> Follower::find_copies(const Cursor& cursor, std::span<char> buffer) {
  if (cursor.compressed) return {};
  const std::string folder = cursor.path.substr(0, cursor.path.rfind('/') + 1);
  std::vector<std::string> rotated;
  try {
    for (const auto& child : files_.list(folder_of(cursor.path))) {
      const std::string path = folder + child.name;
      if (child.kind == FileKind::kFile && path != cursor.path &&
          unrotated_name(path) == unrotated_name(cursor.path))
        rotated.push_back(path);
    }
    std::ranges::sort(rotated, [](const auto& a, const auto& b) { return written_before(b, a); });
    for (std::size_t at = 0; at < std::min(rotated.size(), kCopiesTried); ++at) {
      if (!is_copy(rotated[at], cursor, buffer)) continue;
      rotated.resize(at + 1);
      return rotated;
    }
  } catch (const Error&) {
    return {};  // What cannot be read beside the log must not keep the log itself from being read.
  }
  return {};
}

bool Follower::is_copy(const std::string& path, const Cursor& cursor, std::span<char> buffer) {
  Follower copy(files_, Medium::kLocal);
  if (uncompressed_name(path) == path) {
    Cursor same_place = cursor;
    same_place.path = path;
    same_place.inode = 0;
    Chunk chunk{.cursor = same_place};
    const auto file = files_.open(path);
    return file && copy.read_plain(*file, file->info(), chunk, buffer);
  }
  Chunk chunk{
      .cursor = {.path = path, .compressed = true, .decoded = cursor.offset - cursor.tail_length}};
  std::string tail;
  do {
    chunk = copy.read(chunk.cursor, buffer);
    tail += chunk.bytes;
  } while (chunk.more && tail.size() < cursor.tail_length);
  return tail_matches(cursor, tail);
}

void Follower::read_pipe(Chunk& chunk, std::span<char> buffer) {
  if (!stream_) stream_ = std::make_unique<TextStream>();
  std::size_t count = stream_->read(buffer);
  if (count == 0 && !stream_->ended() && fill_from_pipe(chunk.cursor.path, buffer))
    count = stream_->read(buffer);
  chunk.more = true;
  if (count > 0) deliver(chunk, {buffer.data(), count});
  if (count == 0 && stream_->ended()) chunk.outcome = Outcome::kEnded;
}

// False when nothing has happened to the pipe.
bool Follower::fill_from_pipe(const std::string& path, std::span<char> buffer) {
  const bool named = path != kStandardInput;
  if (named && !pipe_) {
    // Opened for writing too, it always has a writer: see fifo(7).
    const int access = outlasts_writers_ ? O_RDWR : O_RDONLY;
    pipe_ = Fd(::open(path.c_str(), access | O_NONBLOCK | O_CLOEXEC));
    if (!pipe_) throw Error("{}", errno_text());
  }
  pollfd wanted{.fd = named ? pipe_.get() : STDIN_FILENO, .events = POLLIN};
  // A FIFO without a writer never becomes ready, but a read of it says that it has ended.
  if (::poll(&wanted, 1, kPipeWaitMilliseconds) <= 0 && !named) return false;
  const ssize_t count = ::read(wanted.fd, buffer.data(), buffer.size());
  if (count < 0 && errno != EAGAIN && errno != EINTR) throw Error("{}", errno_text());
  if (count > 0) stream_->feed({buffer.data(), static_cast<std::size_t>(count)});
  if (count == 0) stream_->end();
  return count >= 0;
}

bool Follower::still_in_doubt() {
  return medium_ == Medium::kNetwork && ++doubts_ <= kReadsInDoubt;
}

}  // namespace nanwatch
