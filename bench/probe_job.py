"""The job that probe.py times: a 12-layer transformer of 149 parameter tensors, on one thread.

It takes a step for each line of its input, and answers with the step's times and its loss. On a GPU
it has the size of GPT-2, and anything in a step that waits for the GPU is an error.
"""

import importlib
import json
import sys
import time
from typing import Any

torch: Any = importlib.import_module("torch")
VOCABULARY = 256


def main() -> None:
    device, steps, batch = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    on_gpu = device == "cuda"
    width, heads, length = (768, 12, 512) if on_gpu else (64, 4, 32)
    torch.use_deterministic_algorithms(on_gpu)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    nn = torch.nn
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, width),
        *(nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True) for _ in range(12)),
        nn.LayerNorm(width), nn.Linear(width, VOCABULARY)).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(VOCABULARY, (steps * batch, length))
    batches = iter(torch.utils.data.DataLoader(torch.utils.data.TensorDataset(tokens), batch,
                                               pin_memory=on_gpu))
    cpu = time.process_time()
    for _ in sys.stdin:
        began = time.perf_counter()
        if on_gpu:
            torch.cuda.set_sync_debug_mode("error")
        rows = next(batches)[0].to(device, non_blocking=True)
        with torch.autocast(device, torch.bfloat16, enabled=on_gpu):
            loss = nn.functional.cross_entropy(model(rows).flatten(0, 1), rows.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if on_gpu:
            torch.cuda.set_sync_debug_mode("default")
            torch.cuda.synchronize()
        # The CPU time runs on between steps, so it holds what the probe's thread does then.
        before, cpu = cpu, time.process_time()
        print(json.dumps([time.perf_counter() - began, cpu - before, loss.item()]), flush=True)


if __name__ == "__main__":
    main()
