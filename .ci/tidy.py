"""Runs clang-tidy on each source file alone, except those that passed before with the same inputs.

The build compiles a directory as one unit. Checking a file alone, with its unit's flags, also
proves that it needs no neighbour's includes. Its inputs are the tool, its settings, those flags,
and the content of the file and of every header that it reaches. Their paths count from the top
of the checkout, so clones share a cache. Run it there, once generated headers have been built.
"""

import argparse
import collections
import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile

TIDY = ["clang-tidy-22", "--quiet"]
CLANG = "clang++-22"
SCAN = "clang-scan-deps-22"
# libstdc++ 12's stable_sort calls a function that it deprecates. g++ still reports our own uses.
EXTRA_FLAGS = ("-Wno-unknown-warning-option", "-Wno-deprecated-declarations")
ROOT = pathlib.Path.cwd()

# Parsing these is much of a file's time. A file gets the first group that it reaches whole in any
# case, so a precompiled header never stands in for a missing include.
STANDARD = ("chrono", "optional", "string", "vector")
CONTAINERS = ("functional", "map", "memory")
PRECOMPILED = [(*STANDARD, *CONTAINERS, "fmt/core.h", "nlohmann/json.hpp"),
               (*CONTAINERS, "nlohmann/json.hpp"),
               (*STANDARD, *CONTAINERS, "fmt/core.h"),
               STANDARD]
FILES_WORTH_PRECOMPILING = 3

Words = tuple[str, ...]


@dataclasses.dataclass
class Source:
    path: pathlib.Path
    flags: Words
    inputs: list[pathlib.Path] = dataclasses.field(default_factory=list)

    def common_headers(self) -> Words:
        reached = {name for path in self.inputs if not path.is_relative_to(ROOT)
                   for name in (path.name, f"{path.parent.name}/{path.name}")}
        return next((group for group in PRECOMPILED if reached.issuperset(group)), ())


def flags_by_source(build: pathlib.Path) -> dict[pathlib.Path, Words]:
    """The flags of each file that the build folder compiles, alone or inside a unit."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = (*words[1:words.index("-o")], *EXTRA_FLAGS)
        compiled = pathlib.Path(entry["file"])
        found[compiled] = flags
        if compiled.name.endswith(".unit.cc"):
            folders = [pathlib.Path(flag[2:]) for flag in flags if flag.startswith("-I")]
            for name in re.findall(r'#include "(.+)"', compiled.read_text()):
                found[next(path for folder in folders if (path := folder / name).exists())] = flags
    return found


def find_inputs(sources: list[Source], scratch: pathlib.Path) -> None:
    """Leaves `inputs` empty for a file that cannot be preprocessed; clang-tidy will say why."""
    database = scratch / "scan.json"
    database.write_text(json.dumps([
        {"directory": str(ROOT), "file": str(source.path),
         "arguments": [CLANG, *source.flags, "-c", str(source.path)]} for source in sources]))
    scanned = subprocess.run([SCAN, "-format=experimental-full", "-compilation-database", database],
                             stdout=subprocess.PIPE, text=True).stdout
    reached = {command["input-file"]: command["file-deps"]
               for unit in json.loads(scanned)["translation-units"] for command in unit["commands"]}
    for source in sources:
        source.inputs = [resolved(name) for name in reached.get(str(source.path), [])]


@functools.cache
def resolved(name: str) -> pathlib.Path:
    return pathlib.Path(name).resolve()


@functools.cache
def digest(path: pathlib.Path) -> str:
    return f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}".replace(str(ROOT), "")


def key_of(source: Source, tool: str) -> str:
    settings = [path for folder in source.path.parents
                if folder.is_relative_to(ROOT) and (path := folder / ".clang-tidy").exists()]
    files = sorted({digest(path) for path in [source.path, *source.inputs, *settings]})
    text = "\n".join([tool, *TIDY, shlex.join(source.flags).replace(str(ROOT), ""), *files])
    return hashlib.sha256(text.encode()).hexdigest()


def precompile(flags: Words, headers: Words, scratch: pathlib.Path) -> Words:
    """Returns the flags that use the result."""
    header = pathlib.Path(tempfile.mkdtemp(dir=scratch)) / "common.h"
    header.write_text("".join(f"#include <{name}>\n" for name in headers))
    subprocess.run([CLANG, *flags, "-fpch-instantiate-templates", "-xc++-header", header,
                    "-o", f"{header}.pch"], check=True)
    return "-include-pch", f"{header}.pch"


def check_all(sources: list[Source], cache: pathlib.Path, scratch: pathlib.Path) -> list[str]:
    tool = subprocess.check_output([TIDY[0], "--version"], text=True).splitlines()[0]
    find_inputs(sources, scratch)
    stale = [source for source in sources
             if not source.inputs or not (cache / key_of(source, tool)).exists()]
    stale.sort(key=lambda source: -len(source.inputs))  # So that no long one runs alone at the end.
    uses = collections.Counter((source.flags, source.common_headers()) for source in stale)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = {(flags, headers): pool.submit(precompile, flags, headers, scratch)
                       for (flags, headers), count in uses.items()
                       if headers and count >= FILES_WORTH_PRECOMPILING}

        def check(source: Source) -> str:
            made = precompiled.get((source.flags, source.common_headers()))
            done = subprocess.run(
                [*TIDY, source.path, "--", *source.flags, *(made.result() if made else ())],
                text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            if done.returncode != 0:
                print(done.stdout, end="", flush=True)
                return "failed"
            (cache / key_of(source, tool)).touch()
            return "clean"

        return list(pool.map(check, stale)) + ["unchanged"] * (len(sources) - len(stale))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=pathlib.Path, required=True)
    parser.add_argument("--build", type=pathlib.Path, action="append", required=True,
                        help="a configured build folder; the first that compiles a file is used")
    parser.add_argument("sources", type=pathlib.Path, nargs="+")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    flags: dict[pathlib.Path, Words] = {}
    for build in args.build:
        flags = flags_by_source(build) | flags

    sources, results = [], []
    for name in args.sources:
        if ROOT / name in flags:
            sources.append(Source(ROOT / name, flags[ROOT / name]))
        else:
            print(f"{name}: no build folder compiles it", flush=True)
            results.append("failed")
    with tempfile.TemporaryDirectory() as scratch:
        results += check_all(sources, args.cache, pathlib.Path(scratch))
    print("clang-tidy:", ", ".join(f"{results.count(result)} {result}"
                                   for result in ("clean", "unchanged", "failed")))
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
