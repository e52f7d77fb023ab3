#include <doctest/doctest.h>
#include <sys/wait.h>

#include "alert/runs.h"
#include "job/stopper.h"
#include "util/process.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using enum Incident::Kind;
using Scan = ResumeAdvice::State;

TEST_CASE("a requeue needs a checkpoint, a new place of death and a restart to spare") {
  TestRun run;
  Verdict& verdict = run.diverge().verdict;
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 0, 3) == "no checkpoint was scanned");
  verdict.resume.state = Scan::kDone;
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 0, 3) ==
        "there is no usable checkpoint to resume from");
  verdict.resume.resume_from = "exp/checkpoint-40.pt";
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 2, 3).empty());
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 3, 3) ==
        "it has had 3 restarts and --max-requeues is 3");
  verdict.latest().repeat = {.attempt = 1, .same_host = true};
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 1, 3).empty());
  verdict.latest().repeat->same_step = true;
  CHECK(reason_not_to_requeue(run.status(), kDivergence, 1, 3) ==
        "attempt 1 died at the same step");
}

TEST_CASE("a second requeue needs a later checkpoint or a later record") {
  TestRun run;
  run.verdict.resume = {.state = Scan::kDone, .resume_from = "exp/step 80.pt"};
  const auto reaching = [&](int step) {
    run.verdict.latest().last_finite = Citation{.position = {.step = step}};
    RunStatus status = run.status();
    status.job.verdict = status.verdict;
    return status;
  };
  const std::optional<Requeued> before = Requeued::parse(Requeued::of(reaching(90), 0).text());
  CHECK(reason_not_to_requeue(reaching(90), kStall, 1, 3, before) ==
        "it has made no progress since it was last requeued");
  CHECK(reason_not_to_requeue(reaching(90), kStall, 0, 3, before).empty());  // A restarted watcher.
  CHECK(reason_not_to_requeue(reaching(100), kStall, 1, 3, before).empty());
  run.verdict.resume.resume_from = "exp/step 85.pt";
  CHECK(reason_not_to_requeue(reaching(90), kStall, 1, 3, before).empty());
}

TEST_CASE("a job is stopped after its scan, unless it recovers first") {
  const pid_t job = spawn({.argv = {"sleep", "1000"}});
  REQUIRE(job > 0);
  MemoryStore key_values;
  Alerts alerts({}, key_values);
  Stopper stopper({.process = ProcessId::find(job)}, alerts, key_values);
  TestRun run;
  run.verdict.latest().wants_scan = true;
  run.verdict.resume.state = Scan::kScanning;
  run.diverge().confirm();
  const Incident* allowed = &run.incidents.back();
  stopper.update(run.status(), allowed, Action::kStop);
  CHECK(stopper.busy());
  int expected = SIGTERM;
  SUBCASE("the scan ends") { run.verdict.resume.state = Scan::kDone; }
  SUBCASE("it recovers") {
    run.recover();
    allowed = nullptr;
    expected = SIGKILL;
  }
  stopper.update(run.status(), allowed, Action::kStop);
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

}  // namespace
}  // namespace nanwatch
