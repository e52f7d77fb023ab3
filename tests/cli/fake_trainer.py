"""Stands in for a training job: logs as icefall does and saves real safetensors checkpoints.

Under srun or mpirun each process is one rank. Alone, it prints the lines of all --ranks.
"""

import argparse
import contextlib
import datetime
import json
import math
import os
import pathlib
import re
import socket
import struct
import time

minutes_ahead = 0  # For a test whose launches would otherwise all fall in the same second.


def line(text, rank=0, ranks=2):
    now = datetime.datetime.now() + datetime.timedelta(minutes=minutes_ahead)
    stamp = now.isoformat(" ", "milliseconds").replace(".", ",")
    return f"{stamp} INFO [train.py:900] ({rank}/{ranks}) {text}\n"


def record(batch, loss, rank=0, ranks=2):
    losses = f"loss={loss:.4g}, simple_loss={loss / 2:.4g}, pruned_loss={loss / 4:.4g}, "
    return line(f"Epoch 1, batch {batch}, loss[{losses}over 3100.00 frames. ], "
                f"tot_loss[{losses}over 620000.00 frames. ], batch size: 24, lr: 1.00e-03, ",
                rank, ranks)


def good_loss(batch, rank=0):
    return 0.4 + 20 / (batch + 40) + 0.01 * math.sin(batch + rank)


def start(ranks=2):
    return "".join(line("Training started", rank, ranks) for rank in range(ranks))


def batches(first, end, bad=False, ranks=2):
    """Every rank's lines for the batches from `first` up to `end`."""
    return "".join(record(batch, math.nan if bad else good_loss(batch, rank), rank, ranks)
                   for batch in range(first, end) for rank in range(ranks))


def save(path, weight):
    header = json.dumps({"weight": {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}})
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_bytes(struct.pack("<Q", len(header)) + header.encode()
                      + struct.pack("<4f", *[weight] * 4))
    draft.rename(path)


def own_ranks(alone):
    for rank, size in [("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                       ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")]:
        if size in os.environ:
            return [int(os.environ[rank])], int(os.environ[size])
    return range(alone), alone


def connect_ranks(rank, ranks):
    """Rank 0's sockets to all the others, or another rank's to rank 0. They share one node."""
    launch = [os.environ.get(name) for name in ("PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID")]
    address = f"\0fake_trainer {launch}"
    own = socket.socket(socket.AF_UNIX)
    if rank > 0:
        while own.connect_ex(address):
            time.sleep(0.01)
        return [own]
    with own:
        own.bind(address)
        own.listen()
        return [own.accept()[0] for _ in range(ranks - 1)]


def keep_in_step(peers):
    """Waits as a gradient exchange does. Else a rank that starts late stays batches behind."""
    for peer in peers:
        with contextlib.suppress(ConnectionError):  # It has been stopped.
            peer.send(b".")
            peer.recv(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exp-dir", type=pathlib.Path, default=pathlib.Path("exp"))
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--pace", type=float, default=0.01, help="seconds a batch")
    parser.add_argument("--save-every", type=int, default=20, help="0 saves nothing")
    parser.add_argument("--fault", choices=["none", "blip", "nan", "nan-unless-resumed"],
                        default="none", help="a blip is one bad batch; a diverged job never ends")
    parser.add_argument("--fault-batch", type=int, default=50)
    parser.add_argument("--resume", type=pathlib.Path)
    args = parser.parse_args()
    mine, ranks = own_ranks(args.ranks)
    peers = connect_ranks(mine[0], ranks) if len(mine) < ranks else []

    def say(text):
        os.write(1, text.encode())

    say("".join(line("Training started", rank, ranks) for rank in mine))
    batch = int(re.findall(r"\d+", args.resume.name)[-1]) if args.resume else 0
    fatal = args.fault == "nan" or (args.fault == "nan-unless-resumed" and not args.resume)
    while batch < args.batches or fatal:
        keep_in_step(peers)
        dead = fatal and batch >= args.fault_batch
        bad = dead or (args.fault == "blip" and batch == args.fault_batch)
        for rank in mine:
            say(record(batch, math.nan if bad else good_loss(batch, rank), rank, ranks))
        batch += 1
        if 0 in mine and args.save_every and batch % args.save_every == 0 and batch <= args.batches:
            path = args.exp_dir / f"checkpoint-{batch}.safetensors"
            say(line(f"Saving checkpoint to {path}", 0, ranks))
            save(path, math.nan if dead else 0.5)
        time.sleep(args.pace)
    say("".join(line("Done!", rank, ranks) for rank in mine))


if __name__ == "__main__":
    main()
