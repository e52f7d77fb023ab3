"""The job that probe.py times: a 12-layer transformer of 149 parameter tensors, on one thread.

It takes a step for each line of its input, and answers with the step's times and its loss.
"""

import importlib
import json
import sys
import time
from typing import Any

torch: Any = importlib.import_module("torch")
WIDTH, VOCABULARY, LENGTH = 64, 256, 32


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
    tokens = torch.randint(VOCABULARY, (steps * batch, LENGTH))
    batches = iter(torch.utils.data.DataLoader(torch.utils.data.TensorDataset(tokens), batch))
    cpu = time.process_time()
    for _ in sys.stdin:
        began = time.perf_counter()
        (rows,) = next(batches)
        loss = nn.functional.cross_entropy(model(rows).flatten(0, 1), rows.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        # The CPU time runs on between steps, so it holds what the probe's thread does then.
        before, cpu = cpu, time.process_time()
        print(json.dumps([time.perf_counter() - began, cpu - before, loss.item()]), flush=True)


if __name__ == "__main__":
    main()
