"""A throw-away SLURM cluster of one node, in namespaces whose only network is loopback.

Needs root. To try something by hand: python3 tests/e2e/slurm_cluster.py COMMAND...
"""

import os
import pathlib
import subprocess
import sys
import tempfile
import time

from stage import PATH, acting, program

SETTINGS = """\
ClusterName=throwaway
SlurmctldHost=box(127.0.0.1)
NodeName=box NodeAddr=127.0.0.1 CPUs=32
PartitionName=all Nodes=box Default=YES
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
AuthInfo=socket={0}/munge
StateSaveLocation={0}
SlurmdSpoolDir={0}/node
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/node.pid
"""

# The first process of the namespaces. When its stdin closes it exits, and the kernel ends the rest.
# SLURM's look-ups fail on a machine whose only address is 127.0.0.1, hence the second one.
BOOT = """\
set -e
hostname box
ip link set lo up
ip address add 127.0.0.9/8 dev lo
mount --bind hosts /etc/hosts
munged --force --socket="$PWD/munge" --key-file="$PWD/key" --pid-file="$PWD/munge.pid" \\
  --seed-file="$PWD/seed" --log-file="$PWD/munge.log" --origin=127.0.0.1
slurmctld -D -i &
slurmd -D &
touch booted
read -r _
"""


class Cluster:
    def __init__(self):
        for name in ["munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"]:
            program(name)
        self._folder = tempfile.TemporaryDirectory(prefix="nanwatch-slurm-")
        home = pathlib.Path(self._folder.name)
        home.chmod(0o755)
        (home / "slurm.conf").write_text(SETTINGS.format(home))
        (home / "hosts").write_text("127.0.0.1 box localhost\n::ffff:127.0.0.1 box localhost\n")
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        self.env = acting.clean_environment(SLURM_CONF=str(home / "slurm.conf"), PATH=PATH)
        with (home / "log").open("w") as log:
            self._outer = subprocess.Popen(
                ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child",
                 "bash", "-c", BOOT],
                cwd=home, env=self.env, stdin=subprocess.PIPE, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while not ((home / "booted").exists() and self._idle()):
            if self._outer.poll() is not None or time.monotonic() > deadline:
                said = (home / "log").read_text()
                self.close()
                raise AssertionError(f"SLURM did not start (it needs root):\n{said}")
            time.sleep(0.1)

    def _idle(self):
        return self.run("sinfo", "--noheader", "--format=%T", check=False) == "idle"

    def inside(self, folder):
        """The words to put before a command for it to run in the cluster, in that folder."""
        first = acting.children(self._outer.pid)[0]
        return ["nsenter", f"--target={first}", "--net", "--uts", "--mount", "--pid",
                "env", f"--chdir={folder}"]

    def run(self, *argv, folder="/", env=None, check=True):
        done = subprocess.run([*self.inside(folder), *map(str, argv)], env=env or self.env,
                              capture_output=True, text=True, timeout=120)
        if check and done.returncode != 0:
            raise AssertionError(f"{argv} failed: {done.stdout}{done.stderr}")
        return done.stdout.strip()

    def job(self, job):
        """The fields of `scontrol show job`."""
        words = self.run("scontrol", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def close(self):
        self._outer.stdin.close()
        self._outer.wait(60)
        self._folder.cleanup()


if __name__ == "__main__":
    cluster = Cluster()
    try:
        sys.exit(subprocess.call(cluster.inside(os.getcwd()) + sys.argv[1:], env=cluster.env))
    finally:
        cluster.close()
