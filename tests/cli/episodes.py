"""Logs with each kind of divergence, and a database that a release left partway through them.

    python3 episodes.py NANWATCH databases/episodes/SCHEMA.db.gz

records what that build stores and answers.
"""

import contextlib
import gzip
import json
import pathlib
import sqlite3
import subprocess
import sys
import tempfile

ONSET = 30
# What goes wrong with a line's fields, given the records since the onset.
FAULTS = {
    "nan_onset": lambda line, since: line.update(loss="nan"),
    "grad_norm": lambda line, since: line.update(norm="inf"),
    "masked": lambda line, since: line.update(loss=0.0, norm="nan"),
    "missing_loss": lambda line, since: line.update(loss=None, norm=0),
    "zero_loss": lambda line, since: line.update(loss=0.0),
    "loss_scale": lambda line, since: line.update(scale=1e-7),
    "skipped_updates": lambda line, since: line.update(skipped=10),
    "frozen_loss": lambda line, since: line.update(loss=2.71828),
    "explosion": lambda line, since: line.update(loss=line["loss"] * 40),
    "explosion_then_nan": lambda line, since: line.update(
        loss=line["loss"] * 40 if since < 26 else "nan"),
    "recovered": lambda line, since: line.update(loss="nan" if since < 10 else line["loss"]),
    "trainer_message": lambda line, since: line.update(fatal=since == 0),
}
# Records after the onset at which the database stops: before most rules fire, and after all have.
STOPS = {"early": 2, "late": 24}


def log_of(fault):
    lines = []
    for index in range(ONSET + 60):
        line = {"loss": round(3 - index / 97, 5), "norm": 0.5, "scale": 4096, "skipped": 0}
        if index >= ONSET:
            FAULTS[fault](line, index - ONSET)
        loss = "" if line["loss"] is None else f"lm loss: {line['loss']} | "
        fatal = ("Rank 3, node gpu7, device 3, iteration 305: Unexpected result nan "
                 "(message='found NaN in local forward loss')\n")
        lines.append(f"{fatal if line.get('fatal') else ''} iteration {10 * index + 10}/ 9000 | "
                     f"{loss}loss scale: {line['scale']} | grad norm: {line['norm']} | number of "
                     f"skipped iterations: {line['skipped']} | number of nan iterations: 0 |\n")
    return lines


def runs():
    """Each run's name, the text that the database has read, up to mid-line, and the rest."""
    for fault in FAULTS:
        for stop, records in STOPS.items():
            lines = log_of(fault)
            cut = len("".join(lines[:ONSET + records])) + 7
            yield f"{fault}-{stop}", "".join(lines)[:cut], "".join(lines)[cut:]


def gist(answer):
    places = {name: answer[name] and answer[name]["line"] for name in ("onset", "last_finite")}
    return {**places, "rules": [finding["rule"] for finding in answer["findings"]],
            **{name: answer[name] for name in ("status", "confirmed", "records", "attempts")}}


def record(nanwatch, target):
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        answers = {}
        for run, start, _ in runs():
            (folder / f"{run}.log").write_text(start)
            answers[run] = gist(json.loads(subprocess.run(
                [nanwatch, "why", f"{run}.log", "--run", run, "--db", "a.db", "--json"],
                cwd=folder, stdout=subprocess.PIPE).stdout))
        with contextlib.closing(sqlite3.connect(folder / "a.db", isolation_level=None)) as database:
            database.execute("UPDATE runs SET paths = name || '.log'")
            database.execute("INSERT INTO ledger VALUES ('test/answers', ?)", [json.dumps(answers)])
            database.execute("VACUUM")
        target.write_bytes(gzip.compress((folder / "a.db").read_bytes(), mtime=0))


if __name__ == "__main__":
    record(pathlib.Path(sys.argv[1]).resolve(), pathlib.Path(sys.argv[2]))
