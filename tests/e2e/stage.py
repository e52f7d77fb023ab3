"""Lets the end-to-end tests use the quick tests' helpers, and keeps them on loopback."""

import os
import pathlib
import shutil
import sys

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "cli"))

import acting  # noqa: E402
import fake_trainer  # noqa: E402
import harness  # noqa: E402
import receiver  # noqa: E402

__all__ = ["acting", "fake_trainer", "harness", "receiver", "program", "LOOPBACK_ONLY", "PATH"]

# The shipped scripts find nanwatch by name.
PATH = f"{pathlib.Path(harness.NANWATCH).resolve().parent}:{os.environ['PATH']}:/usr/sbin:/sbin"

# srun and mpirun listen on every interface, so they get a network that has only one.
LOOPBACK_ONLY = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def program(*names):
    """The first of these programs that is installed. A missing one fails the test, never skips."""
    for name in names:
        if found := shutil.which(name, path=PATH):
            return found
    raise AssertionError(f"the end-to-end tests need {names[0]}")
