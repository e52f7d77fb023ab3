"""The job that probe.py times: a 12-layer transformer of 149 parameter tensors, on one thread."""

import importlib
import json
import statistics
import sys
import threading
import time
from typing import Any

torch: Any = importlib.import_module("torch")
WIDTH, VOCABULARY, LENGTH, WARM_UP = 64, 256, 32, 5


def count_probe_time() -> list[float]:
    """The CPU seconds in the probe's code, on any thread. Every way into it is `guard.attempt`."""
    spent = [0.0]
    guard: Any = sys.modules.get("nanwatch_probe.guard")
    if guard is None:
        return spent
    attempt, lock = guard.attempt, threading.Lock()

    def timed(*args: Any) -> Any:
        began = time.thread_time()
        result = attempt(*args)
        with lock:
            spent[0] += time.thread_time() - began
        return result

    guard.attempt = timed
    return spent


def main() -> None:
    steps, batch = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH),
        *(nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(12)),
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(VOCABULARY, ((WARM_UP + steps) * batch, LENGTH))
    spent = count_probe_time()
    marks = []
    for (rows,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(tokens), batch):
        loss = nn.functional.cross_entropy(model(rows).flatten(0, 1), rows.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        marks.append((time.perf_counter(), time.process_time(), spent[0]))
    first, last = marks[WARM_UP - 1], marks[-1]
    walls = [b[0] - a[0] for a, b in zip(marks[WARM_UP - 1:], marks[WARM_UP:])]
    print(json.dumps({"wall": statistics.median(walls), "cpu": (last[1] - first[1]) / steps,
                      "own": (last[2] - first[2]) / steps, "result": loss.item()}))


if __name__ == "__main__":
    main()
