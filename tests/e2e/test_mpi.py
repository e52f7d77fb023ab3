"""The shipped mpirun example under real Open MPI, whose ranks die or block with their pipe."""

import os
import signal

from stage import LOOPBACK_ONLY, PATH, acting, harness, program

RANKS = 3


class MpiTest(acting.ActingTest):
    def train(self, *flags):
        program("mpirun")
        self.env.update(PATH=PATH, OMPI_MCA_oob_tcp_if_include="lo")
        return self.start(*LOOPBACK_ONLY, harness.ROOT / "deploy/mpi/mpirun.sh", "-np", RANKS,
                          "--allow-run-as-root", "--oversubscribe", *acting.TRAINER, *flags)

    def watcher(self, job):
        self.until(lambda: "batch 5," in job.printed(), "training")
        return self.until(lambda: acting.watcher_of(job.pid), "a watcher")

    def test_a_killed_watcher_is_replaced_and_still_stops_a_diverged_job(self):
        job = self.train("--fault", "nan", "--fault-batch", "200", "--batches", "300")
        os.kill(self.watcher(job), signal.SIGKILL)
        self.assertNotEqual(job.wait(120), 0)
        self.assertIn("the watcher ended with status 137", job.said())
        self.assertIn("stopping process", job.said())
        self.assertRegex(job.said(), r"first NaN +epoch 1, batch 200")
        self.assertRegex(job.said(), r"resume from +\S*checkpoint-1?\d\d+\.safetensors")

    def test_a_stopped_watcher_does_not_block_a_job_that_prints_megabytes(self):
        job = self.train("--batches", "4000", "--pace", "0.0005", "--save-every", "0")
        os.kill(self.watcher(job), signal.SIGSTOP)
        self.assertEqual(job.wait(120), 0, job.said())
        self.assertNotIn("has been stopped for", job.said())
        self.assertEqual(job.printed().count("Done!"), RANKS)
        self.assertIn(f"{RANKS} ranks, {RANKS * 4000} records", job.said())
