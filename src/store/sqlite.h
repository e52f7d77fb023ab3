#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// A thin owner of SQLite handles. Every failure throws an Error that names the file. A connection
// and its statements belong to one thread at a time.
namespace nanwatch::sqlite {

struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  // Starts over with these parameters. Texts and blobs are copied.
  template <typename... Args>
  Statement& with(const Args&... args) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, args), ...);
    return *this;
  }

  template <typename... Args>
  void run(const Args&... args) {
    with(args...).next();
    reset();
  }

  // Moves to the next row; false at the end.
  bool next();
  void reset();

  // Columns count from 0. A view lasts until the next call of next().
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

  // Parameters count from 1.
  void bind(int index, std::int64_t value);
  void bind(int index, int value) { bind(index, std::int64_t{value}); }
  void bind(int index, std::uint32_t value) { bind(index, std::int64_t{value}); }
  void bind(int index, double value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, std::nullopt_t);
  template <typename T>
  void bind(int index, const std::optional<T>& value) {
    if (value) {
      bind(index, *value);
    } else {
      bind(index, std::nullopt);
    }
  }

  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  friend class Connection;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  explicit Statement(sqlite3_stmt* handle) : handle_(handle) {}

  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

class Connection {
 public:
  // kReadUnlocked takes no lock and makes no file, so nobody may be writing the database.
  enum class Mode { kRead, kReadUnlocked, kWrite };
  Connection(const std::string& path, Mode mode);

  void execute(const std::string& sql);
  [[nodiscard]] Statement prepare(std::string_view sql);
  // The first column of the first row, as text; empty when there is none.
  [[nodiscard]] std::string ask(std::string_view sql);
  [[nodiscard]] std::int64_t last_id() const;
  // The file's first bytes, padded with zeros, without a lock or a look at the journal. Closing a
  // descriptor of one's own would drop the POSIX locks of every connection in the process.
  void read_start(std::span<unsigned char> bytes);
  // Waits until the file itself is on the disk, whatever `PRAGMA synchronous` says.
  void try_to_sync();
  // Closing then leaves the -wal and -shm files, which a reader without write access needs.
  void keep_wal_files();
  // The last failure was another connection's lock.
  [[nodiscard]] bool was_busy() const;
  // Absolute, with links resolved. The journal's name starts with it.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace nanwatch::sqlite
