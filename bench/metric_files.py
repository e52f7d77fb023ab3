#!/usr/bin/env python3
"""Time and peak memory of `nanwatch why` on a million scalars in each kind of metric file."""

import argparse
import json
import pathlib
import random
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

NAMES = ["train/loss", "train/grad_norm", "train/learning_rate", "train/accuracy", "tokens_per_s"]


def crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def with_checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 255]
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def nested(field: int, data: bytes) -> bytes:
    return bytes([field << 3 | 2]) + varint(len(data)) + data


def rows(steps: int) -> Iterator[tuple[int, list[float]]]:
    noise = random.Random(1)
    for step in range(1, steps + 1):
        yield step, [1 + 1000 / (step + 500) + noise.random() / 10 for _ in NAMES]


def event_of(step: int, name: str, value: float) -> bytes:
    head = b"\x09" + struct.pack("<d", 1.9e9 + step) + b"\x10" + varint(step)
    scalar = nested(1, name.encode()) + b"\x15" + struct.pack("<f", value)
    event = head + nested(5, nested(1, scalar))
    return with_checksum(struct.pack("<Q", len(event))) + with_checksum(event)


def write_events(file: BinaryIO, steps: int) -> None:
    for step, values in rows(steps):
        file.writelines(event_of(step, name, value) for name, value in zip(NAMES, values))


def write_csv(file: BinaryIO, steps: int) -> None:
    file.write(",".join(["step", *NAMES]).encode() + b"\n")
    for step, values in rows(steps):
        file.write(",".join(map(str, [step, *values])).encode() + b"\n")


def objects(steps: int) -> Iterator[dict[str, float]]:
    return ({"step": step, **dict(zip(NAMES, values))} for step, values in rows(steps))


def write_json_lines(file: BinaryIO, steps: int) -> None:
    file.writelines(json.dumps(each).encode() + b"\n" for each in objects(steps))


def write_history(file: BinaryIO, steps: int) -> None:
    file.write(json.dumps({"log_history": list(objects(steps))}, indent=2).encode())


WRITERS = {"events.out.tfevents.1.bench": write_events, "metrics.csv": write_csv,
           "metrics.jsonl": write_json_lines, "trainer_state.json": write_history}


def measure(nanwatch: str, path: pathlib.Path, steps: int) -> tuple[float, float]:
    """Seconds and MiB. GNU time is the parent, or this script's own memory would be counted."""
    done = subprocess.run(["/usr/bin/time", "-f", "%e %M", nanwatch, "why", path, "--json"],
                          capture_output=True, text=True, check=True)
    if json.loads(done.stdout)["records"] != steps:
        raise SystemExit(f"not every step of {path.name} was read")
    seconds, kibibytes = done.stderr.split()[-2:]
    return float(seconds), int(kibibytes) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanwatch")
    parser.add_argument("--scalars", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    steps = args.scalars // len(NAMES)
    with tempfile.TemporaryDirectory() as folder:
        for name, write in WRITERS.items():
            path = pathlib.Path(folder, name)
            with path.open("wb") as file:
                write(file, steps)
            runs = sorted(measure(args.nanwatch, path, steps) for _ in range(args.repeats))
            print(f"{name:28} {path.stat().st_size / 1e6:5.1f} MB  median "
                  f"{runs[len(runs) // 2][0]:.2f} s  peak {max(run[1] for run in runs):.0f} MiB")


if __name__ == "__main__":
    main()
