"""Adds other people's parts to a staged package: their licences and, if asked, their libraries.

The texts come from the package manager that supplied each part: conda when CONDA_PREFIX holds
the program's libraries, and otherwise dpkg.
"""

import argparse
import dataclasses
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

# The libraries whose code is in the program itself, wholly or as templates.
HEADERS = [
    "CLI/CLI.hpp", "boost/version.hpp", "fast_float/fast_float.h", "fmt/format.h",
    "google/protobuf/message_lite.h", "hwy/highway.h", "leveldb/table.h", "nlohmann/json.hpp",
    "prometheus/text_serializer.h", "rapidjson/reader.h", "re2/re2.h", "toml++/toml.h",
]
# These must be the host's, to match its loader and its name services.
GLIBC = re.compile(r"(ld-linux.*|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util))\.so")


@dataclasses.dataclass(frozen=True)
class Package:
    name: str
    origin: str
    licence: Path  # A file, or a folder of them.


def output_of(*command: str | Path) -> str:
    env = {**os.environ, "LD_LIBRARY_PATH": ""}
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=env).stdout


def libraries_of(program: Path) -> dict[str, Path]:
    """The shared libraries that it loads, directly or not, by the name it asks for."""
    listing = output_of("ldd", program)
    if "not found" in listing:
        raise SystemExit(f"{program} lacks libraries:\n{listing}")
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)
            if not GLIBC.match(Path(name).name)}


@functools.cache
def conda_packages(prefix: Path) -> dict[Path, Package]:
    packages = {}
    for path in prefix.glob("conda-meta/*.json"):
        meta = json.loads(path.read_text())
        info = Path(meta["extracted_package_dir"], "info")
        if not info.exists():
            raise SystemExit(f"{info} held a licence, but the cache has been cleaned\n"
                             f"  fix: delete {prefix}, and package again")
        # A package under the public domain has no text, only that word.
        licence = info / "licenses" if (info / "licenses").exists() else info / "about.json"
        package = Package(meta["name"], f"conda-forge {meta['version']} {meta['build']}", licence)
        packages.update({prefix / name: package for name in meta["files"]})
    return packages


def debian_package(path: Path) -> Package:
    # dpkg knows some files of /usr/lib by their older place in /lib.
    spellings = [str(path), str(path).removeprefix("/usr")]
    owners = subprocess.run(["dpkg-query", "-S", *spellings], capture_output=True, text=True).stdout
    if not owners:
        raise SystemExit(f"no Debian or conda package holds {path}, so its licence is unknown")
    name = owners.split(":")[0]
    source = output_of("dpkg-query", "-W", "-f", "${source:Package} ${source:Version}\n", name)
    return Package(name, f"Debian source {source.splitlines()[0]}",
                   Path("/usr/share/doc", name, "copyright"))


def package_of(path: Path, conda: Path | None) -> Package:
    path = path.resolve()
    if conda and path.is_relative_to(conda):
        return conda_packages(conda)[path]
    if "node_modules" in path.parts:
        top = path.parents[1]
        version = json.loads((top / "package.json").read_text())["version"]
        return Package(top.name, f"npm {version}", top / "LICENSE.txt")
    return debian_package(path)


def bundle(program: Path, libraries: dict[str, Path], folder: Path) -> None:
    """RPATH rather than RUNPATH, since a cluster's LD_LIBRARY_PATH comes before the latter."""
    folder.mkdir(parents=True)
    search = {program: f"$ORIGIN/{os.path.relpath(folder, program.parent)}"}
    for name, path in libraries.items():
        search[shutil.copyfile(path, folder / name)] = "$ORIGIN"
    for path, rpath in search.items():
        output_of("patchelf", "--force-rpath", "--set-rpath", rpath, path)


def write_licences(packages: set[Package], folder: Path) -> None:
    folder.mkdir(parents=True)
    for package in packages:
        if package.licence.is_dir():
            shutil.copytree(package.licence, folder / package.name)
        else:
            shutil.copyfile(package.licence, folder / f"{package.name}.txt")
    if any(package.origin.startswith("Debian") for package in packages):
        shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    lines = sorted(f"{package.name:<28}{package.origin}\n" for package in packages)
    (folder / "SOURCES").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder that holds bin/nanwatch")
    parser.add_argument("--dygraphs", type=Path, required=True, help="the script that was embedded")
    parser.add_argument("--bundle", action="store_true", help="copy the shared libraries in")
    args = parser.parse_args()
    os.umask(0o022)
    program = args.prefix / "bin" / "nanwatch"
    libraries = libraries_of(program)
    active = Path(os.environ.get("CONDA_PREFIX", os.devnull)).resolve()
    conda = active if libraries["libstdc++.so.6"].resolve().is_relative_to(active) else None

    parts = [(conda or Path("/usr")) / "include" / header for header in HEADERS] + [args.dygraphs]
    if args.bundle:
        bundle(program, libraries, args.prefix / "lib" / "nanwatch")
        parts += libraries.values()
    write_licences({package_of(path, conda) for path in parts},
                   args.prefix / "share" / "nanwatch" / "licences")


if __name__ == "__main__":
    main()
