"""Fails when a file includes from a folder that it may not, or a directory has too many files.

Usage: layers.py [SRC]
"""

import collections
import pathlib
import re
import sys
from collections.abc import Iterator

# A folder may include itself and those before it.
ORDER = ["util", "model", "record", "tail", "decode", "detect", "checkpoint", "resume", "store",
         "series", "ingest", "render", "alert", "job", "daemon", "serve", "cli"]
# These may include less than that.
ONLY = {"tail": {"util"}, "checkpoint": {"util"}, "detect": {"record", "model", "util"}}
# Subfolders with an order of their own. It does not bind the files that lie beside them.
SUBFOLDERS = {"detect": ["rules", "summary", "attempts", "verdict"]}
# Detection knows nothing about text.
BANNED_LIBRARIES = {"record": {"re2"}, "detect": {"re2"}}
MOST_FILES = 36

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')
SOURCES = {".h", ".cc", ".cu"}


def rank_in_folder(path: pathlib.PurePath) -> int | None:
    order = SUBFOLDERS.get(path.parts[0], [])
    return order.index(path.parts[1]) if path.parts[1] in order else None


def may_include(file: pathlib.PurePath, header: pathlib.PurePath, quoted: bool) -> bool:
    folder, other = file.parts[0], header.parts[0]
    if other in BANNED_LIBRARIES.get(folder, ()) or ".." in header.parts:
        return False
    if len(header.parts) == 1:
        return True
    if other not in ORDER:
        return not quoted
    if other != folder:
        return other in ONLY.get(folder, ORDER[:ORDER.index(folder)])
    ours, theirs = rank_in_folder(file), rank_in_folder(header)
    return ours is None or theirs is None or theirs <= ours


def folder_problem(folder: pathlib.PurePath, files: int) -> str | None:
    top, *below = folder.parts
    if top not in ORDER or (below and below[0] not in SUBFOLDERS.get(top, below)):
        return "the folder is not in the table of .ci/layers.py"
    if files > MOST_FILES:
        return f"{files} files, over the limit of {MOST_FILES}; split it into subfolders"
    return None


def problems(root: pathlib.Path) -> Iterator[str]:
    files = sorted(path.relative_to(root) for path in root.glob("*/**/*") if path.is_file())
    for folder, count in collections.Counter(file.parent for file in files).items():
        if problem := folder_problem(folder, count):
            yield f"{root / folder}: {problem}"
    for file in files:
        if file.suffix not in SOURCES or file.parts[0] not in ORDER:
            continue
        for number, line in enumerate((root / file).read_text().splitlines(), 1):
            found = INCLUDE.match(line)
            if found and not may_include(file, pathlib.PurePath(found[2]), found[1] == '"'):
                yield f"{root / file}:{number}: {file.parent} may not include {found[2]}"


def main() -> int:
    root = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else "src")
    found = list(problems(root)) if root.is_dir() else [f"{root}: no such folder"]
    for problem in found:
        print(problem)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
