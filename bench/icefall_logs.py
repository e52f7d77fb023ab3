"""Seeded icefall logs for benchmarks: 13 values on a training line, and a diagnostic after four."""

import datetime
import pathlib
import random
from collections.abc import Iterator

INTERVAL = 50
RECORDS_PER_EPOCH = 2000
START = datetime.datetime(2031, 4, 2, 8)
NAN_LOSSES = "loss=nan, simple_loss=inf, pruned_loss=inf, ctc_loss=nan"


def make_bodies(bad: bool) -> list[str]:
    chance = random.Random(0)

    def losses() -> str:
        return ", ".join(f"{part}loss={chance.uniform(0.25, 0.35) * weight:.4g}" for part, weight
                         in (("", 1), ("simple_", 1.2), ("pruned_", 0.4), ("ctc_", 0.7)))

    return [f"loss[{NAN_LOSSES if bad else losses()}, over {chance.randint(2000, 6000)}.00 "
            f"frames. ], tot_loss[{losses()}, over {chance.uniform(5e5, 9e5):.2f} frames. ], "
            f"batch size: {chance.randint(10, 80)}, lr: {chance.uniform(1e-3, 4e-3):.2e}, "
            "grad_scale: 32.0\n" for _ in range(4093)]


BODIES = {bad: make_bodies(bad) for bad in (False, True)}


def position(record: int) -> tuple[int, int]:
    """The epoch and batch of a rank's nth training line."""
    return 1 + record // RECORDS_PER_EPOCH, record % RECORDS_PER_EPOCH * INTERVAL


def lines_of(record: int, ranks: int, bad_ranks: range = range(0), tag: str = "") -> Iterator[str]:
    """What each rank prints for one record. `tag` is a launcher's prefix, with {} for the rank."""
    stamp = f"{START + datetime.timedelta(seconds=15 * record):%Y-%m-%d %H:%M:%S}"
    epoch, batch = position(record)
    for rank in range(ranks):
        start = f"{tag.format(rank)}{stamp},{rank * 7 % 1000:03} INFO"
        body = BODIES[rank in bad_ranks][(record * 31 + rank * 577) % 4093]
        text = f"{start} [train.py:1031] ({rank}/{ranks}) Epoch {epoch}, batch {batch}, {body}"
        if record % 4 == 3:
            text += (f"{start} [scaling.py:199] ({rank}/{ranks}) ScheduledFloat: name=encoder."
                     f"layers.{record % 5}.skip_rate, batch_count={record * 50}.0, ans=0.125\n")
        yield text


def rank_file(folder: pathlib.Path, rank: int) -> pathlib.Path:
    return folder / f"log-train-{START:%Y-%m-%d-%H-%M-%S}-{rank}"


def write_run(folder: pathlib.Path, ranks: int, records: int, nan_at: int,
              tagged: bool = False) -> None:
    """A file for each rank or, if `tagged`, one console as mpirun --tag-output writes it."""
    folder.mkdir(parents=True)
    paths = [folder / "console.log"] if tagged else [rank_file(folder, r) for r in range(ranks)]
    files = [path.open("w") for path in paths]
    for record in range(records):
        bad = range(ranks if record >= nan_at else 0)
        for rank, text in enumerate(lines_of(record, ranks, bad, "[1,{}]<stdout>:" * tagged)):
            files[rank % len(files)].write(text)
    for file in files:
        file.close()
