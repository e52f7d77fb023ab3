"""Jobs that follow a few lines of Python: `python scripted.py 'train(10, 90); fail(3)'`.

They log as a home-made loop does, and keep one checkpoint at a time.
"""

import math
import os
import pathlib
import sys
import time

import fake_trainer

NAN = math.nan
sleep, fail = time.sleep, sys.exit


def train(first, last, loss=None, pace=0.0, file=None, name="loss"):
    for step in range(first, last + 1, 10):
        value = 2 + 1 / step if loss is None else loss
        print(f"step {step} | {name} {value:.4f} | lr 0.003", file=file, flush=True)
        sleep(pace)


def save(step, weight=0.5, rotate=True):
    older = list(pathlib.Path("exp").glob("step-*")) if rotate else []
    fake_trainer.save(pathlib.Path(f"exp/step-{step}.safetensors"), weight)
    for path in older:
        path.unlink()


def until(condition):
    while not condition():
        sleep(0.02)


def held(step):
    return list(pathlib.Path("exp/.nanwatch-held").glob(f"*/step-{step}.*"))


def said(text):
    """Whether nanwatch has, which the tests send to a file of this name."""
    return any(text in path.read_text() for path in pathlib.Path().glob(".*.stderr"))


def hang():
    sleep(1000)


if __name__ == "__main__":
    os.makedirs("exp", exist_ok=True)
    exec(sys.argv[1])
