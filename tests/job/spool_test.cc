#include <doctest/doctest.h>
#include <fmt/core.h>

#include <atomic>
#include <set>

#include "alert/runs.h"
#include "job/job_folder.h"
#include "job/spool.h"
#include "support/temp_dir.h"
#include "util/files.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

std::optional<std::uint64_t> plenty(const fs::path& /*folder*/) { return 1ULL << 40; }

TEST_CASE("a chunk may end anywhere without another stream's line landing inside a line") {
  const std::string_view output = "loss=1.5e-03\n\rbar 1\rbar 2";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    CAPTURE(cut);
    WholeLines lines;
    const std::string first = lines.take(output.substr(0, cut));
    CHECK((first.empty() || first.back() == '\n' || first.back() == '\r'));
    const std::string second = lines.take(output.substr(cut));
    CHECK(first + second + lines.finish() == std::string(output) + "\n");
  }
}

TEST_CASE("a full spool drops its oldest parts, of this launch or an earlier one") {
  const TempDir dir;
  dir.write("launch001/part0001.log", "old\n");
  dir.write("notes.txt", "");
  Spool spool({.folders = {{.path = dir.path(), .limit = 80}},
               .launch = next_launch(dir.path()),
               .free_bytes = plenty});
  for (int line = 10; line < 30; ++line) spool.add(fmt::format("the line {}\n", line));
  spool.flush(1min);
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(dir.path())) {
    names.insert(entry.path().lexically_relative(dir.path()));
  }
  CHECK(names.erase("launch002") == 1);
  CHECK(names.size() == 7);
  CHECK(*names.begin() == "launch002/part0015.log");
  CHECK(names.contains("notes.txt"));
  CHECK(read_small_file(dir.path("launch002/part0020.log"), 100) == "the line 29\n");
}

TEST_CASE("a spool on a full disk goes on in the next folder") {
  const TempDir dir;
  dir.write("spare/keep", "");
  dir.write("main/launch001/keep", "");
  std::filesystem::create_symlink("/dev/full", dir.path("main/launch001/part0001.log"));
  Spool spool({.folders = {{.path = dir.path("main")}, {.path = dir.path("spare")}},
               .launch = "launch001",
               .free_bytes = plenty});
  spool.add("loss=nan\n");
  spool.flush(1min);
  CHECK(spool.left_for_lack_of_room());
  CHECK(read_small_file(dir.path("spare/launch001/part0002.log"), 100) == "loss=nan\n");
}

TEST_CASE("two jobs never share a folder, and a relaunch gets its own back") {
  const TempDir dir;
  std::optional<JobFolder> first = JobFolder::claim(dir.path(), "../a");
  CHECK(first->path.filename() == "_.._a");
  CHECK(JobFolder::claim(dir.path(), "../a").name == "../a-2");
  first.reset();
  CHECK(JobFolder::claim(dir.path(), "../a").name == "../a");
}

TEST_CASE("a spool that is deleted or moved comes back whole at the same path") {
  const TempDir dir;
  const fs::path part = dir.path("own/output/launch001/part0001.log");
  Spool spool(
      {.folders = {{.path = dir.path("own/output")}}, .launch = "launch001", .free_bytes = plenty});
  spool.add("before\n");
  REQUIRE(eventually([&] { return fs::exists(part); }));
  SUBCASE("the folder is deleted") { fs::remove_all(dir.path("own")); }
  SUBCASE("the folder is moved") { fs::rename(dir.path("own"), dir.path("old")); }
  SUBCASE("the file is moved") { fs::rename(part, dir.path("taken.log")); }
  spool.add("after\n");
  CHECK(eventually([&] {
    spool.tend();
    return fs::exists(part);
  }));
  spool.add("later\n");
  spool.flush(1min);
  CHECK(read_small_file(part, 100) == "before\nafter\nlater\n");
}

TEST_CASE("a truncated spool goes on in a new file that starts with what was lost") {
  const TempDir dir;
  const fs::path part = dir.path("launch001/part0001.log");
  SpoolFiles files(
      {.folders = {{.path = dir.path()}}, .launch = "launch001", .free_bytes = plenty});
  files.write("before\n");
  fs::resize_file(part, 0);
  files.write("after\n");
  CHECK(fs::file_size(part) == 0);
  CHECK(read_small_file(dir.path("launch001/part0002.log"), 100) == "before\nafter\n");
}

TEST_CASE("a spool leaves a disk that others fill, and takes its files with it") {
  const TempDir dir;
  dir.write("main/launch001/part0001.log", "an earlier launch\n");
  const auto left = std::make_shared<std::atomic<std::uint64_t>>(1ULL << 40);
  Spool spool({.folders = {{.path = dir.path("main")},
                           {.path = dir.path("same-disk")},
                           {.path = dir.path("spare")}},
               .launch = "launch002",
               .free_bytes = [left](const fs::path& folder) {
                 return folder.filename() == "spare" ? plenty(folder) : left->load();
               }});
  spool.add("first\n");
  REQUIRE(eventually([&] { return fs::exists(dir.path("main/launch002/part0001.log")); }));
  *left = 1 << 20;
  CHECK(eventually([&] {
    spool.tend();
    return !fs::exists(dir.path("main/launch001"));
  }));
  spool.add("loss=nan\n");
  spool.flush(1min);
  spool.release(1min);
  CHECK(fs::is_empty(dir.path("main")));
  CHECK_FALSE(fs::exists(dir.path("same-disk")));
  CHECK(read_small_file(dir.path("spare/launch002/part0002.log"), 100) == "loss=nan\n");
}

TEST_CASE("with no room anywhere, the newest output is still spooled") {
  const TempDir dir;
  Spool spool({.folders = {{.path = dir.path()}},
               .launch = "launch001",
               .free_bytes = [](const fs::path& /*folder*/) { return 1 << 20; }});
  for (int megabyte = 0; megabyte < 20; ++megabyte) spool.add(std::string(1 << 20, '\n'));
  spool.flush(1min);
  CHECK_FALSE(fs::exists(dir.path("launch001/part0001.log")));
  CHECK(fs::exists(dir.path("launch001/part0010.log")));
}

TEST_CASE("the room left to the job grows with what nanwatch keeps") {
  const TempDir dir;
  const auto room_with = [&](std::optional<std::uint64_t> free) {
    return leaves_room(dir.path(), [&](const fs::path& /*folder*/) { return free; });
  };
  CHECK(room_with(1 << 30));
  CHECK_FALSE(room_with((1 << 30) - 1));
  CHECK(room_with(std::nullopt));
  dir.write("nanwatch.db", "");
  fs::resize_file(dir.path("nanwatch.db"), 200'000'000);
  CHECK(room_with(2'000'000'000));
  CHECK_FALSE(room_with(1'999'999'999));
}

}  // namespace
}  // namespace nanwatch
