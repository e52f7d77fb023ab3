#include <doctest/doctest.h>
#include <fmt/core.h>

#include "job/slurm.h"

namespace nanwatch {
namespace {

std::string listing(std::string_view head, std::string_view output) {
  return fmt::format(
      "{0} JobName=my job\n   UserId=ada(1000) GroupId=lab(50)\n"
      "   JobState=RUNNING Reason=None\n   Requeue=1 Restarts=2 BatchFlag=1\n"
      "   WorkDir=/w\n   StdErr={1}\n   StdIn=/dev/null\n   StdOut={1}\n\n",
      head, output);
}

TEST_CASE("a job's output is found from scontrol's listing") {
  const SlurmJob job = parse_slurm_job(listing("JobId=47", "/w/a b[1]/%x-%u-%4j-%N-%r-%%.out"));
  CHECK(job.id == "47");
  CHECK(job.running());
  CHECK(job.restarts == 2);
  CHECK(job.outputs == std::vector<std::string>{"/w/a b[[]1]/my job-ada-0047-*-*-%.out"});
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

}  // namespace
}  // namespace nanwatch
