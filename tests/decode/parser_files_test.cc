#include <doctest/doctest.h>

#include "decode/parsing.h"
#include "support/temp_dir.h"

namespace nanwatch {
namespace {

// Line 7 is the first after it.
const std::string kValid = R"(name = "mine"
[metrics]
loss = 'cost'
[[record]]
kind = "train"
pattern = 'tick (?P<step>\d+) '
)";

std::string complaint_about(const std::string& text) {
  try {
    const Format format(TomlTable::parse(text, "mine.toml"));
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("a wrong parser file is refused with its line and a fix") {
  struct Case {
    std::string text;
    const char* starts;
    const char* fix;
  };
  CHECK(complaint_about(kValid) == "none");
  for (const auto& [text, starts, fix] : std::vector<Case>{
           {"name = ''", "mine.toml:1: the name is empty", "trainer"},
           {kValid + "redrawm = true", "mine.toml:7: unknown key 'redrawm'", "redrawn"},
           {kValid + "redrawn = 'yes'", "mine.toml:7: 'redrawn' must be", "quotes"},
           {kValid + "requires = '(?=x)'", "mine.toml:7: 'requires' is not a valid", "RE2"},
           {kValid + "pairs = { separators = [''] }", "mine.toml:7: a separator is empty", "[]"},
           {kValid + "[[record]]\npattern = 'tock'", "mine.toml:8: the pattern has no group",
            "step"},
           {kValid + "[[prefix]]\npattern = 'a*'", "mine.toml:8: the pattern matches an", "text"},
           {kValid + "[[file]]\npattern = '(?P<gpu>1)'", "mine.toml:8: a group named 'gpu'",
            "rank"},
           {kValid + "[[message]]\npattern = 'x'", "mine.toml:7: the message has no kind", "fatal"},
           {kValid + "[[message]]\nkind = 'dead'", "mine.toml:8: 'kind' cannot be", "fatal"},
           {kValid + "[[message]]\nkind = 'clue'\npattern = 'x'\nfollows = 'y'",
            "mine.toml:10: no message is named 'y'", "name"},
           {kValid + "[[message]]\nkind = 'clue'\npattern = 'x'\nsummary = '{path}'",
            "mine.toml:10: the summary shows {path}", "(?P<path>"},
           {kValid + "[every_record]\nstep = 'it'", "mine.toml:8: unknown key 'step'", "step_key"},
           {kValid + "[advice]\ndead = 'x'", "mine.toml:8: unknown key 'dead'", "diverged"},
           {"name = 'a'\n[[record]]\npattern = '(?P<step>1)'", "mine.toml:1: no metric",
            "loss ="}}) {
    const std::string complaint = complaint_about(text);
    CAPTURE(complaint);
    CHECK(complaint.starts_with(starts));
    CHECK(complaint.find(fix, complaint.find("\n  fix: ")) != std::string::npos);
  }
}

TEST_CASE("a user's parser works under every launcher, and replaces a built-in of its name") {
  const TempDir dir;
  dir.write("mine.toml", kValid);
  dir.write("other.toml", "name = 'nanogpt'");
  const Catalog catalog({.folders = {dir.path()}});
  CHECK(Parsing("", catalog).read_all("[1,2]<stdout>:tick 5 cost=nan\n1 | loss 2 | mfu 3\n") ==
        std::vector<std::string>{"1 train step=5 rank=2 | cost=nan"});
}

TEST_CASE("a forced format is the only one that gives records") {
  const Catalog catalog({.only_format = "generic"});
  Parsing log("", catalog);
  CHECK(log.read_all("iter 1: loss 2\nep 1 train, step 2, ce 3, 1 sec/step\n").size() == 1);
  CHECK(log.state.records_by_format == std::map<std::string, std::int64_t>{{"generic", 1}});
  CHECK_THROWS_WITH(Catalog({.only_format = "launchers"}), doctest::Contains("use one of espnet"));
}

TEST_CASE("a folder with no parser file, or two of one name, is refused") {
  const TempDir dir;
  CHECK_THROWS_WITH(Catalog({.folders = {dir.path()}}), doctest::Contains("no parser file in it"));
  dir.write("a.toml", kValid);
  dir.write("b.toml", kValid);
  CHECK_THROWS_WITH(Catalog({.folders = {dir.path()}}), doctest::Contains("b.toml:1: another"));
}

TEST_CASE("a sample that gives something else fails with its line") {
  const TempDir dir;
  const std::string path = dir.write(
      "mine.toml",
      kValid +
          "[[sample]]\ntext = 'tick 5 cost=1'\nexpect = [{ step = 6, values = { cost = 2 } }]");
  const Catalog catalog({.folders = {dir.path()}});
  CHECK(run_samples(catalog, catalog.formats().front()) ==
        std::vector<std::string>{path + ":8: step is 5, not 6; cost is 1, not 2"});
}

}  // namespace
}  // namespace nanwatch
