"""Runs clang-tidy on source files, except those that passed before with the same inputs.

A file's inputs are the tool, its settings, the compile command, and the content of everything
the last build read for it. Their paths count from the top of the checkout, so clones share a
cache. Run it there, with the build folders up to date.
"""

import argparse
import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import pathlib
import subprocess
import sys

# libstdc++ 12's stable_sort calls a function that it deprecates. g++ still reports our own uses.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-deprecated-declarations"]
ROOT = pathlib.Path.cwd()


@dataclasses.dataclass
class Unit:
    build: pathlib.Path
    command: str
    inputs: list[pathlib.Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def units_of(build: pathlib.Path) -> dict[pathlib.Path, Unit]:
    """What the build folder has compiled, by source file."""
    commands = {pathlib.Path(entry["file"]): entry["command"]
                for entry in json.loads((build / "compile_commands.json").read_text())}
    units = {}
    # A paragraph for each object: its name, then what was read for it.
    for paragraph in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"):
        inputs = [pathlib.Path(os.path.normpath(ROOT / build / line.strip()))
                  for line in paragraph.splitlines()[1:]]
        if source := next((path for path in inputs if path in commands), None):
            units[source] = Unit(build, commands[source], inputs)
    return units


@functools.cache
def digest(path: pathlib.Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def key_of(unit: Unit, source: pathlib.Path, tool: str) -> str:
    settings = [path for folder in source.parents
                if folder.is_relative_to(ROOT) and (path := folder / ".clang-tidy").exists()]
    files = sorted({f"{path} {digest(path)}".replace(str(ROOT), "")
                    for path in unit.inputs + settings})
    text = "\n".join([tool, *TIDY, unit.command.replace(str(ROOT), ""), *files])
    return hashlib.sha256(text.encode()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("--build", type=pathlib.Path, action="append", required=True,
                        help="a Ninja build folder; the first that compiled a file is used")
    parser.add_argument("sources", type=pathlib.Path, nargs="+")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    tool = output_of(TIDY[0], "--version").splitlines()[0]
    units: dict[pathlib.Path, Unit] = {}
    for build in args.build:
        units = units_of(build) | units

    def check(name: pathlib.Path) -> str:
        unit = units.get(ROOT / name)
        if unit is None:
            print(f"{name}: no build folder has compiled it", flush=True)
            return "failed"
        passed: pathlib.Path = args.cache / key_of(unit, ROOT / name, tool)
        if passed.exists():
            return "unchanged"
        done = subprocess.run([*TIDY, "-p", unit.build, name], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode != 0:
            print(done.stdout, end="", flush=True)
            return "failed"
        passed.touch()
        return "clean"

    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, args.sources))
    print("clang-tidy:", ", ".join(f"{results.count(result)} {result}"
                                   for result in ("clean", "unchanged", "failed")))
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
