#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <set>

#include "act/runs.h"
#include "job/slurm.h"
#include "job/spool.h"
#include "job/stopper.h"
#include "support/temp_dir.h"
#include "util/files.h"
#include "util/process.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Scan = ResumeAdvice::State;

bool would_stop(Liveness& liveness, const TestRun& run) {
  const RunStatus status = run.status();
  liveness.observe(status);
  return reason_to_stop(status, liveness) != nullptr;
}

TEST_CASE("only a confirmed divergence under a rule that may stop is a reason to") {
  Liveness liveness;
  TestRun run;
  CHECK_FALSE(would_stop(liveness, run));
  CHECK_FALSE(would_stop(liveness, run.diverge()));
  CHECK(would_stop(liveness, run.confirm()));
  run.verdict.latest().may_stop = false;
  CHECK_FALSE(would_stop(liveness, run));
  CHECK_FALSE(would_stop(liveness, run.recover()));
}

TEST_CASE("a divergence in old logs is no reason to stop until it logs another bad line") {
  Liveness liveness;
  TestRun run;
  run.fresh = false;
  CHECK_FALSE(would_stop(liveness, run.diverge().confirm()));
  run.fresh = true;
  CHECK_FALSE(would_stop(liveness, run));
  CHECK(would_stop(liveness, run.bad_line()));
}

TEST_CASE("a requeue needs a checkpoint, a new place of death and a restart to spare") {
  Verdict verdict;
  CHECK(reason_not_to_requeue(verdict, 0, 3) == "no checkpoint was scanned");
  verdict.resume.state = Scan::kDone;
  CHECK(reason_not_to_requeue(verdict, 0, 3) == "there is no usable checkpoint to resume from");
  verdict.resume.resume_from = "exp/checkpoint-40.pt";
  CHECK(reason_not_to_requeue(verdict, 2, 3).empty());
  CHECK(reason_not_to_requeue(verdict, 3, 3) == "it has had 3 restarts and --max-requeues is 3");
  verdict.latest().repeat = {.attempt = 1, .same_host = true};
  CHECK(reason_not_to_requeue(verdict, 1, 3).empty());
  verdict.latest().repeat->same_step = true;
  CHECK(reason_not_to_requeue(verdict, 1, 3) == "attempt 1 died at the same step");
}

TEST_CASE("a job is stopped after its scan, unless it recovers first") {
  const pid_t job = spawn({.argv = {"sleep", "1000"}});
  REQUIRE(job > 0);
  MemoryStore key_values;
  Alerts alerts({}, key_values);
  Stopper stopper({.run = "exp", .process = ProcessId::find(job)}, alerts);
  TestRun other;
  other.verdict.run = "another";
  stopper.update(other.diverge().confirm().status());
  CHECK_FALSE(stopper.busy());

  TestRun run;
  run.verdict.latest().wants_scan = true;
  run.verdict.resume.state = Scan::kScanning;
  stopper.update(run.diverge().confirm().status());
  CHECK(stopper.busy());
  int expected = SIGTERM;
  SUBCASE("the scan ends") { run.verdict.resume.state = Scan::kDone; }
  SUBCASE("it recovers") {
    run.recover();
    expected = SIGKILL;
  }
  stopper.update(run.status());
  CHECK(eventually([&] { return !stopper.busy(); }));
  ::kill(job, SIGKILL);
  int status = 0;
  ::waitpid(job, &status, 0);
  CHECK(shell_status(status) == 128 + expected);
}

TEST_CASE("a script's child that ignores SIGTERM is killed after the grace") {
  Pipe out;
  const pid_t job = spawn({.argv = {"sh", "-c", "sh -c 'trap \"\" TERM; echo; sleep 1000'; true"},
                           .streams = {-1, out.writer.get(), -1}});
  out.writer.close();
  char byte = 0;
  REQUIRE(::read(out.reader.get(), &byte, 1) == 1);
  const ProcessId root = *ProcessId::find(job);
  CHECK_FALSE(ProcessId{job, root.started + 1}.alive());
  CHECK(end_process_tree(root, 50ms, {}).empty());
  CHECK(::read(out.reader.get(), &byte, 1) == 0);  // Every holder of the pipe has gone.
  ::waitpid(job, nullptr, 0);
}

std::string listing(std::string_view head, std::string_view output) {
  return fmt::format(
      "{0} JobName=my job\n   UserId=ada(1000) GroupId=lab(50)\n"
      "   JobState=RUNNING Reason=None\n   Requeue=1 Restarts=2 BatchFlag=1\n"
      "   WorkDir=/w\n   StdErr={1}\n   StdIn=/dev/null\n   StdOut={1}\n\n",
      head, output);
}

TEST_CASE("a job's output is found from scontrol's listing") {
  const SlurmJob job = parse_slurm_job(listing("JobId=47", "/w/a b[1]/%x-%u-%4j-%N-%%.out"));
  CHECK(job.id == "47");
  CHECK(job.running());
  CHECK(job.restarts == 2);
  CHECK(job.outputs == std::vector<std::string>{"/w/a b[[]1]/my job-ada-0047-*-%.out"});
  CHECK(parse_slurm_job(listing("JobId=47", "/dev/null")).outputs.empty());
}

TEST_CASE("one task of an array is never taken for the array") {
  const std::string task = listing("JobId=47 ArrayJobId=47 ArrayTaskId=3", "%A_%2a.out");
  CHECK(parse_slurm_job(task).id == "47_3");
  CHECK(parse_slurm_job(task).outputs == std::vector<std::string>{"/w/47_03.out"});
  CHECK_THROWS_WITH(std::ignore = parse_slurm_job(task + task), doctest::Contains("is an array"));
  CHECK_THROWS_WITH(
      std::ignore = parse_slurm_job(listing("JobId=47 ArrayJobId=47 ArrayTaskId=1-9", "x")),
      doctest::Contains("is an array"));
}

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
  Spool spool({.folders = {dir.path()}, .launch = next_launch(dir.path()), .limit = 80});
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
  dir.write("launch001/keep", "");
  std::filesystem::create_symlink("/dev/full", dir.path("launch001/part0001.log"));
  Spool spool({.folders = {dir.path(), dir.path("spare")}, .launch = "launch001"});
  spool.add("loss=nan\n");
  spool.flush(1min);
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

}  // namespace
}  // namespace nanwatch
