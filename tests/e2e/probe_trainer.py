"""A tiny trainer, as a plain loop, in Hugging Face's Trainer or in Lightning, with one bad sample.

The process that meets the sample writes truth.json: the step as its log counts, its rank and its
batch. Run it alone, or under torchrun, srun or mpirun.
"""

import argparse
import contextlib
import datetime
import json
import logging
import math
import os
import pathlib
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset

WIDTH, BATCH = 8, 4


def get_args():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--framework", choices=["loop", "trainer", "lightning"], default="loop")
    add("--fault", choices=["input", "forward", "backward", "optimizer", "hang"])
    add("--bad-sample", type=int, default=107)
    add("--steps", type=int, default=60)
    add("--samples", type=int, default=4800, help="in an epoch")
    add("--accumulate", type=int, default=1)
    add("--workers", type=int, default=0)
    add("--parallel", choices=["ddp", "fsdp"], default="ddp")
    add("--scaler", choices=["plain", "fused"], help="fp16, with overflows every few steps")
    add("--recompute", choices=["plain", "reentrant"])
    add("--compile", choices=["model", "step"])
    add("--backend", default="aot_eager")
    add("--style", choices=["after", "before", "epochs", "silent"], default="after",
        help="a line after the step, before the backward pass, or by epoch and batch from 0")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--resume")
    add("--timeout", type=float, default=600)
    add("--pace", type=float, default=0)
    return parser.parse_args()


ARGS = get_args()


class Samples(Dataset):
    def __len__(self):
        return ARGS.samples

    def __getitem__(self, index):
        x = torch.randn(WIDTH, generator=torch.Generator().manual_seed(index))
        fault = ARGS.fault if index == ARGS.bad_sample else None
        if fault == "hang":
            time.sleep(3600)
        # The mask is never finite, and never at fault.
        return {"x": x * (math.nan if fault == "input" else 1), "labels": x.sum(), "index": index,
                "mask": torch.tensor([0, -math.inf]),
                "knob": torch.tensor([{"forward": -1.0, "backward": 0.0}.get(fault, 1.0)])}


class Root(nn.Module):
    """NaN for a negative knob. For 0 it is finite, and its gradient is not."""

    def forward(self, x, knob):
        return x * (knob * (1 + x.float().square())).sqrt().tanh()


class Block(nn.Module):
    def __init__(self, fragile):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.root, self.dropout, self.fragile = Root(), nn.Dropout(0.1), fragile

    def forward(self, x, knob):
        knob = knob if self.fragile else torch.ones_like(knob)
        return x + self.down(self.dropout(self.root(x=self.up(x), knob=knob)))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(WIDTH, WIDTH)
        self.blocks = nn.ModuleList(Block(number == 1) for number in range(3))
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, x, labels, index, mask, knob):
        x = self.embed(x)
        for block in self.blocks:
            x = block(x, knob) if not ARGS.recompute else checkpoint(
                block, x, knob, use_reentrant=ARGS.recompute == "reentrant")
        error = (self.head(x).float() * mask.exp()).sum(-1) - labels
        return {"loss": 20 + error.square().mean()}  # So that its noise is not a spike.


def note_truth(batch, step, epoch=None):
    samples = batch["index"].tolist()
    truth = pathlib.Path("truth.json")
    if ARGS.fault and ARGS.bad_sample in samples and not truth.exists():
        rank = dist.get_rank() if dist.is_initialized() else 0
        truth.write_text(json.dumps({"step": step, "rank": rank, "samples": samples,
                                     **({} if epoch is None else {"epoch": epoch})}))


def join():
    for rank, world in [("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"), ("RANK", "WORLD_SIZE")]:
        if world in os.environ:
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            dist.init_process_group(
                "gloo", f"file://{os.getcwd()}/store-{os.getppid()}", rank=int(os.environ[rank]),
                world_size=int(os.environ[world]), timeout=datetime.timedelta(seconds=ARGS.timeout))
            return dist.get_rank(), dist.get_world_size()
    return 0, 1


def parallel(model):
    if ARGS.parallel == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    from torch.distributed.fsdp import fully_shard
    for block in model.blocks:
        fully_shard(block)
    return fully_shard(model)


def batches_from(start, rank, world):
    order = list(range(rank, ARGS.samples, world))
    for epoch in range(1, 1000):
        skipped = start * BATCH if epoch == 1 else 0
        loader = DataLoader(Samples(), BATCH, sampler=order[skipped:], num_workers=ARGS.workers)
        for number, batch in enumerate(loader):
            yield epoch, number, batch


def loop():
    rank, world = join()
    model = Model().to(ARGS.device)
    wrapped = parallel(model) if world > 1 else model
    forward = torch.compile(wrapped, backend=ARGS.backend) if ARGS.compile == "model" else wrapped
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=ARGS.scaler == "fused" or None)
    scaler = torch.amp.GradScaler(ARGS.device, 2.0**14, growth_interval=4) if ARGS.scaler else None
    start = 0
    if ARGS.resume:
        saved = torch.load(ARGS.resume)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        start = saved["step"]
    logging.basicConfig(filename="train.log", format="%(asctime)s %(message)s", level="INFO")

    def whole_step(batch):
        loss = forward(**batch)["loss"]
        loss.backward()
        optimizer.step()
        return loss.detach()

    whole_step = torch.compile(whole_step, backend=ARGS.backend) if ARGS.compile == "step" else None
    batches = batches_from(start * ARGS.accumulate, rank, world)
    for step in range(start + 1, ARGS.steps + 1):
        def say(style, text):
            if ARGS.style == style and rank == 0 and step % 10 == 0:
                print(text(), flush=True)

        for part in range(1, ARGS.accumulate + 1):
            epoch, number, batch = next(batches)
            note_truth(batch, *((number, epoch) if ARGS.style == "epochs" else (step,)))
            batch = {name: value.to(ARGS.device) for name, value in batch.items()}
            if whole_step:
                loss = whole_step(batch)
                continue
            alone = part < ARGS.accumulate and world > 1 and ARGS.parallel == "ddp"
            with wrapped.no_sync() if alone else contextlib.nullcontext():
                with torch.autocast(ARGS.device, torch.float16, enabled=bool(scaler)):
                    loss = forward(**batch)["loss"] / ARGS.accumulate
                say("before", lambda: f"step {step} loss {loss.item():.4f}")
                (scaler.scale(loss) if scaler else loss).backward()
            if ARGS.style == "epochs" and rank == 0 and number % 10 == 0:
                logging.info(f"epoch {epoch}, batch {number}, loss {loss.item():.4f}")
        if ARGS.fault == "optimizer" and step == 27:
            optimizer.param_groups[0]["lr"] = math.inf
            pathlib.Path("truth.json").write_text(
                json.dumps({"step": step, "rank": None if world > 1 else 0}))
        if scaler:
            scaler.step(optimizer)
            scaler.update()
        elif not whole_step:
            optimizer.step()
        optimizer.zero_grad()
        say("after", lambda: f"step {step} loss {loss.item():.4f}")
        if rank == 0 and step % 10 == 0 and ARGS.parallel == "ddp":
            pathlib.Path("out").mkdir(exist_ok=True)
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(),
                        "step": step}, f"out/step-{step}.pt")
        time.sleep(ARGS.pace)
    if ARGS.compile and rank == 0:
        graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
        pathlib.Path("graphs.txt").write_text(str(graphs))
    if world > 1:
        dist.barrier()
        dist.destroy_process_group()


def trainer():
    import transformers

    class Trainer(transformers.Trainer):
        def training_step(self, model, inputs, *rest):
            note_truth(inputs, self.state.global_step + 1)
            return super().training_step(model, inputs, *rest)

        def _get_train_sampler(self, *_):
            return range(ARGS.samples)

    arguments = transformers.TrainingArguments(
        output_dir="out", max_steps=ARGS.steps, per_device_train_batch_size=BATCH, logging_steps=10,
        gradient_accumulation_steps=ARGS.accumulate, dataloader_num_workers=ARGS.workers,
        save_steps=10, eval_strategy="steps", eval_steps=13, report_to=[],
        use_cpu=ARGS.device == "cpu", ddp_backend="gloo" if "RANK" in os.environ else None)
    Trainer(model=Model(), args=arguments, train_dataset=Samples(),
            eval_dataset=torch.utils.data.Subset(Samples(), range(16))).train(ARGS.resume)


def lightning():
    import lightning
    from lightning.pytorch.callbacks import TQDMProgressBar

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Model()

        def training_step(self, batch, number):
            shown = ARGS.style != "silent"
            note_truth(batch, number + 1 if shown else self.global_step + 1)
            loss = self.net(**batch)["loss"]
            self.log("loss", loss, prog_bar=shown)
            return loss

        def validation_step(self, batch, number):
            self.log("val_loss", self.net(**batch)["loss"])

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 1e-3)

    bar = [] if ARGS.style == "silent" else [TQDMProgressBar(refresh_rate=10)]
    lightning.Trainer(
        max_steps=ARGS.steps, accumulate_grad_batches=ARGS.accumulate, accelerator=ARGS.device,
        logger=False, enable_checkpointing=False, enable_progress_bar=bool(bar), callbacks=bar,
        val_check_interval=26, limit_val_batches=2, enable_model_summary=False,
    ).fit(Module(), DataLoader(Samples(), BATCH, num_workers=ARGS.workers),
          DataLoader(Samples(), BATCH))


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    {"loop": loop, "trainer": trainer, "lightning": lightning}[ARGS.framework]()
