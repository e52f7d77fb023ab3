#include "daemon/file_writers.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/temp_dir.h"
#include "util/process.h"

namespace nanwatch {
namespace {

using Writer = JobEvidence::Writer;

TEST_CASE("a job's children that end while they are looked at are no other writer") {
  const TempDir dir;
  const std::string log = dir.write("a.log", "");
  const pid_t job = spawn(
      {.argv = {
           "sh", "-c",
           R"(while :; do for n in 1 2 3 4 5 6 7 8; do sleep 0.00$n & done; wait; done >>"$0")",
           log}});
  int own = 0;
  int other = 0;
  for (int look = 0; look < 5000 && own < 100; ++look) {
    const Writer writer = find_writer({log}, job);
    own += writer == Writer::kJob ? 1 : 0;
    other += writer == Writer::kOther ? 1 : 0;
  }
  CHECK(own == 100);
  CHECK(other == 0);
  constexpr pid_t kNoProcess = 1 << 30;
  CHECK(find_writer({log}, kNoProcess) == Writer::kOther);
  ::kill(job, SIGKILL);
  ::waitpid(job, nullptr, 0);
}

}  // namespace
}  // namespace nanwatch
