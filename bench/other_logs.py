"""Seeded logs that no trainer's parser makes quick work of. Both end in a NaN at step `steps`."""

import pathlib
import random

WARNING = ("/opt/env/lib/python3.12/site-packages/torch/utils/checkpoint.py:{}: UserWarning: "
           "None of the inputs have requires_grad=True. Gradients will be None\n  warnings.warn(\n")


def write_loop(path: pathlib.Path, steps: int) -> None:
    """A home-made loop, which only the general reader reads."""
    chance = random.Random(0)
    with path.open("w") as file:
        for step in range(1, steps + 1):
            loss = "nan" if step == steps else f"{chance.uniform(2, 2.5):.4f}"
            file.write(f"2031-04-02 {step // 3600 % 24:02}:{step // 60 % 60:02}:{step % 60:02},000 "
                       f"INFO step={step} loss={loss} lr={chance.uniform(1e-4, 3e-4):.2e} "
                       f"grad_norm={chance.uniform(0.5, 1):.3f} "
                       f"tokens_per_s={chance.randint(3000, 9000)}\n")


def write_bars(path: pathlib.Path, steps: int) -> None:
    """Hugging Face's: one line in a hundred is a record, twenty are warnings, and the rest bars."""
    chance = random.Random(0)
    with path.open("w") as file:
        for step in range(1, steps + 1):
            eighths = step * 80 // steps
            bar = ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8]).ljust(10)[:10]
            done, left = step // 500, (steps - step) // 500
            file.write(f"\r{step * 100 // steps:3}%|{bar}| {step}/{steps} [{done // 60:02}:"
                       f"{done % 60:02}<{left // 60:02}:{left % 60:02}, "
                       f"{chance.uniform(8, 12):5.2f}it/s]")
            if step % 80 == 0:
                loss = "nan" if step == steps else round(chance.uniform(2, 2.5), 4)
                file.write(f"{{'loss': {loss}, 'grad_norm': {chance.uniform(0.5, 1)}, "
                           f"'learning_rate': 5e-05, 'epoch': {step / steps:.2f}}}\n")
            elif step % 8 == 0:
                file.write(WARNING.format(chance.randint(10, 999)))
