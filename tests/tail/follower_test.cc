#include "tail/follower.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "support/replay.h"
#include "support/temp_dir.h"
#include "tail/discovery.h"
#include "tail/rotation.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using Outcome = Chunk::Outcome;

struct Tail {
  explicit Tail(Follower::Medium medium = Follower::Medium::kLocal) : follower(files, medium) {}

  // All that is new. `outcome` says what stopped the reading.
  std::string read() {
    std::string text;
    Chunk chunk;
    do {
      chunk = follower.read(cursor, buffer);
      outcome = chunk.outcome;
      if (outcome != Outcome::kRead) break;
      text += chunk.bytes;
      cursor = chunk.cursor;
    } while (chunk.more);
    return text;
  }

  TempDir dir;
  FileSystem files;
  Follower follower;
  Cursor cursor{.path = dir.path("a.log")};
  std::array<char, Follower::kTailBytes + 7> buffer{};
  Outcome outcome = Outcome::kRead;
};

TEST_CASE_FIXTURE(Tail, "a file that appears later is read from its first byte, once") {
  CHECK(read() == "");
  CHECK(outcome == Outcome::kMissing);
  const std::string start(2000, 'x');
  dir.write("a.log", start);
  CHECK(read() == start);
  CHECK(read() == "");
  dir.append("a.log", "more");
  CHECK(read() == "more");
}

TEST_CASE_FIXTURE(Tail, "truncation is seen even when the file has grown past the offset again") {
  dir.write("a.log", "first launch\n");
  read();
  dir.write("a.log", "second launch, which says more\n");
  CHECK(read() == "");
  CHECK(outcome == Outcome::kRewritten);
}

TEST_CASE_FIXTURE(Tail, "the rest of a renamed file is read, even if the new one starts alike") {
  dir.write("a.log", "banner\n");
  read();
  dir.append("a.log", "last words\n");
  fs::rename(dir.path("a.log"), dir.path("a.log.1"));
  dir.write("a.log", "banner\nnew words\n");
  CHECK(read() == "last words\n");
  CHECK(cursor.path == dir.path("a.log.1"));
}

TEST_CASE_FIXTURE(Tail, "another file on a reused inode does not inherit the offset") {
  dir.write("a.log", "one job\n");
  read();
  fs::rename(dir.path("a.log"), dir.path("b.log"));
  dir.write("b.log", "another job altogether\n");
  CHECK(read() == "");
  CHECK(outcome == Outcome::kMissing);
}

TEST_CASE_FIXTURE(Tail, "a log may start with NULs") {
  const std::string holed = std::string(3000, '\0') + "text\n";
  dir.write("a.log", holed);
  CHECK(read() == holed);
}

TEST_CASE("on a network file system, fresh NULs are waited out for a while") {
  Tail tail(Follower::Medium::kNetwork);
  tail.dir.write("a.log", std::string("one\n\0\0\0\0", 8));
  CHECK(tail.read() == "one\n");
  CHECK(tail.outcome == Outcome::kDoubtful);
  tail.dir.write("a.log", "one\ntwo\n");
  CHECK(tail.read() == "two\n");

  const std::string real("\0\0three\n", 8);
  tail.dir.append("a.log", real);
  std::string text;
  for (int reads = 0; reads < 10; ++reads) text += tail.read();
  CHECK(text == real);
}

TEST_CASE("a folder gives its logs, and nothing that cannot be one") {
  const TempDir dir;
  for (const auto* name : {"log/log-train-0", "slurm-1.out", "old.log.gz", "epoch-1.pt", "train.py",
                           "events.out.tfevents.17.gpu1", ".git/HEAD", "config.json"}) {
    dir.write(name, "x");
  }
  fs::create_directory_symlink(dir.path(), dir.path("log/loop"));
  FileSystem files;
  const auto wanted = [](std::string_view name) {
    return default_parsers_and_rules()->looks_for(name);
  };
  std::vector<std::string> found;
  for (const FoundLog& log : discover(files, {dir.path()}, wanted).logs) {
    found.push_back(fs::path(log.path).lexically_relative(dir.path()));
  }
  CHECK(found == std::vector<std::string>{"events.out.tfevents.17.gpu1", "log/log-train-0",
                                          "old.log.gz", "slurm-1.out"});
  CHECK(discover(files, {dir.path("slurm-*.out")}, wanted).logs.size() == 1);
  CHECK(discover(files, {dir.path("none-*")}, wanted).missing.size() == 1);
}

TEST_CASE("UTF-16 may grow a byte at a time, and the reader may restart at any") {
  // A byte order mark, then "a", U+2501, U+1F525 as a pair, a lone surrogate and a newline.
  const std::u16string wide = {0xFEFF, u'a', 0x2501, 0xD83D, 0xDD25, 0xD83D, u'\n'};
  for (const auto medium : {Follower::Medium::kLocal, Follower::Medium::kNetwork}) {
    for (const int first_shift : {0, 8}) {
      Tail tail(medium);
      std::string text;
      std::string expected;
      // Enough to leave the byte order mark behind the bytes that check the cursor.
      for (std::size_t line = 0; line < 50; ++line) {
        for (const char16_t unit : wide.substr(line == 0 ? 0 : 1)) {
          for (const int shift : {first_shift, 8 - first_shift}) {
            tail.dir.append("a.log", std::string(1, static_cast<char>(unit >> shift)));
            const Chunk chunk = Follower(tail.files, medium).read(tail.cursor, tail.buffer);
            REQUIRE(chunk.outcome == Outcome::kRead);
            text += chunk.bytes;
            tail.cursor = chunk.cursor;
          }
        }
        expected += "a\u2501\U0001F525\uFFFD\n";
      }
      CHECK(text == expected);
      tail.cursor = {.path = tail.cursor.path};
      CHECK(tail.read() == expected);
    }
  }
}

TEST_CASE_FIXTURE(Tail, "a chunk says when its file was last written") {
  dir.write("a.log", "text\n");
  const std::array<timespec, 2> times = {{{1700000000, 0}, {1700000000, 250000000}}};
  REQUIRE(::utimensat(AT_FDCWD, cursor.path.c_str(), times.data(), 0) == 0);
  const std::chrono::sys_time<Duration> written(std::chrono::milliseconds(1700000000250));
  CHECK((follower.read(cursor, buffer).modified == written));
}

TEST_CASE("logs without times are ordered as they were written") {
  const std::vector<std::string> names = {"a.log.100.xz",
                                          "a.log.10.gz",
                                          "a.log.2.zst",
                                          "a.log.1",
                                          "a.log",
                                          "b.log.2026-02-28",
                                          "b.log-20260301.bz2",
                                          "b.log.2026-03-01_09",
                                          "b.log.2026-03-01_12.gz",
                                          "b.log.2026-03-02.9",
                                          "b.log.2026-03-02.10",
                                          "b.log",
                                          "slurm-9.out",
                                          "slurm-10.out"};
  std::vector<std::string> sorted(names.rbegin(), names.rend());
  std::ranges::sort(sorted, written_before);
  CHECK(sorted == names);
}

TEST_CASE("a rotated name gives back the name that was written to") {
  for (const std::string suffix :
       {"", ".1", ".365", "-20260301", ".2026-03-01", ".2026-03-01_12", ".2026-03-01_12-30-00",
        ".20260301-030405", "_2026_03_01", "-1772323200", ".2026-03-01T12:30:00Z"}) {
    for (const char* compression : {"", ".gz", ".zst", ".xz", ".bz2"}) {
      const std::string path = "exp/rank3.log" + suffix + compression;
      CHECK(unrotated_name(path) == "exp/rank3.log");
    }
  }
  for (const std::string_view path : {"x.2026-03-01.log", "log-train-2026-03-01-12-00-00-3",
                                      "slurm.out.4711", "train.log-3", "12", ""}) {
    CHECK(unrotated_name(path) == path);
  }
}

}  // namespace
}  // namespace nanwatch
