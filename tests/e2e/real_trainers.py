"""Tiny jobs of Hugging Face's Trainer, Lightning and a plain loop, with a fault on the last rank.

They run alone, under srun or under torchrun, on the CPU. Each saves into exp/ every 40 steps, keeps
as few checkpoints as is usual for it, and knows nothing of nanwatch. Rank 0 appends each step and
its time to steps.txt. A fault happens once, so a restart cures it, except for the exception.
"""

import argparse
import math
import os
import pathlib
import signal
import time

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, TensorDataset

SAVE_EVERY = 40
RANK = int(os.environ.get("RANK") or os.environ.get("SLURM_PROCID", 0))
WORLD = int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_STEP_NUM_TASKS", 1))


class Faults:
    def __init__(self, args):
        self.args, self.step = args, 0

    def begin(self, step):
        """Call it before each update, which are counted from 1."""
        self.step = step
        time.sleep(self.args.pace)
        if RANK == 0:
            with open("steps.txt", "a") as file:
                print(step, time.time(), file=file)
        if self.due("hang"):
            time.sleep(3600)
        if self.due("kill"):
            os.kill(os.getpid(), signal.SIGKILL)
        if self.args.fault == "raise" and self.is_mine():
            raise KeyError("label")

    def is_mine(self):
        return self.step == self.args.fault_step and RANK == WORLD - 1

    def due(self, fault):
        done = pathlib.Path("fault-done")
        if self.args.fault != fault or not self.is_mine() or done.exists():
            return False
        done.touch()
        return True

    def spoil(self, tensor):
        return tensor * math.nan if self.due("nan") else tensor

    def evaluate_slowly(self):
        for part in range(self.args.slow):
            print(f"scored part {part}", flush=True)
            time.sleep(1)

    def save_slowly(self):
        """As an upload of shards would: nothing is printed, and a hidden file grows."""
        if RANK != 0 or not self.args.slow:
            return
        with open("exp/.shards.tmp", "wb", buffering=0) as file:
            for _ in range(self.args.slow):
                file.write(bytes(1024))
                time.sleep(1)
        os.remove("exp/.shards.tmp")


def classifier():
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4))


def points(count):
    x = torch.randn(count, 8)
    return TensorDataset(x, (x @ torch.randn(8, 4) + torch.randn(count, 4)).argmax(1))


def overflowing_scaler():
    return torch.amp.GradScaler("cpu", init_scale=2.0**24, growth_interval=10)


def tell_torch_of_srun():
    if WORLD > 1 and "RANK" not in os.environ:
        os.environ.update(RANK=str(RANK), LOCAL_RANK=str(RANK), WORLD_SIZE=str(WORLD),
                          LOCAL_WORLD_SIZE=str(WORLD), MASTER_ADDR="127.0.0.1",
                          MASTER_PORT=str(20000 + int(os.environ["SLURM_JOB_ID"]) % 9000))


def loop(args, faults):
    tell_torch_of_srun()
    model = classifier()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    done = 0
    if args.resume:
        state = torch.load(args.resume)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["step"]
    shared = model
    if WORLD > 1:
        distributed.init_process_group("gloo")
        shared = nn.parallel.DistributedDataParallel(model)
    scaler = overflowing_scaler() if args.fp16 else torch.amp.GradScaler("cpu", enabled=False)
    data = points(4096)
    os.makedirs("exp", exist_ok=True)
    for step in range(done + 1, args.steps + 1):
        faults.begin(step)
        x, y = data[torch.randint(4096, (32,))]
        with torch.autocast("cpu", torch.float16, enabled=args.fp16):
            loss = nn.functional.cross_entropy(shared(faults.spoil(x)), y)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        if RANK == 0 and step % args.log_every == 0:
            print(f"step {step} | loss {loss.item():.4f} | lr 0.003")
        if RANK == 0 and step == 100:
            faults.evaluate_slowly()
        if RANK == 0 and step % SAVE_EVERY == 0:
            if step == 120:
                faults.save_slowly()
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(),
                        "step": step}, f"exp/step-{step}.pt")
            pathlib.Path(f"exp/step-{step - 2 * SAVE_EVERY}.pt").unlink(missing_ok=True)


def hugging_face(args, faults):
    tell_torch_of_srun()
    os.environ["HF_HUB_OFFLINE"] = "1"
    import transformers
    # With several processes Trainer loads its optimizer to "cpu:0", which PyTorch does not know.
    torch.serialization.register_package(
        11, lambda _storage: None, lambda storage, place: storage if place == "cpu:0" else None)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(
        vocab_size=32, n_positions=16, n_embd=16, n_layer=1, n_head=2, bos_token_id=0,
        eos_token_id=0))
    model.transformer.wte.register_forward_hook(lambda _module, _input, out: faults.spoil(out))

    # Trainer has no loss scaler on the CPU, so its overflows and skipped updates are made by hand.
    def overflows():
        return args.fp16 and (faults.step <= 12 or faults.step % 50 == 0)
    model.transformer.ln_f.bias.register_hook(lambda grad: grad + math.inf if overflows() else grad)

    class Hooks(transformers.TrainerCallback):
        def on_step_begin(self, _args, state, control, **rest):
            faults.begin(state.global_step + 1)

        def on_pre_optimizer_step(self, _args, state, control, **rest):
            if overflows():
                model.zero_grad(set_to_none=True)

        def on_evaluate(self, _args, state, control, **rest):
            if state.global_step == 100:
                faults.evaluate_slowly()

        def on_save(self, _args, state, control, **rest):
            if state.global_step == 120:
                faults.save_slowly()

    rows = [{"input_ids": row, "labels": row} for row in torch.randint(0, 12, (960, 16))]
    arguments = transformers.TrainingArguments(
        output_dir="exp", max_steps=args.steps, per_device_train_batch_size=4, learning_rate=1e-3,
        logging_steps=args.log_every, eval_strategy="steps", eval_steps=100, save_steps=SAVE_EVERY,
        save_total_limit=2, report_to=[], use_cpu=True, ddp_backend="gloo" if WORLD > 1 else None)
    transformers.Trainer(model=model, args=arguments, train_dataset=rows, eval_dataset=rows[:32],
                         callbacks=[Hooks()]).train(resume_from_checkpoint=args.resume)


def lightning_module(args, faults):
    import lightning
    from lightning.pytorch import callbacks, plugins

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = classifier()

        def training_step(self, batch, index):
            faults.begin(self.global_step + 1)
            loss = nn.functional.cross_entropy(self.net(faults.spoil(batch[0])), batch[1])
            self.log("train_loss", loss, prog_bar=True)
            return loss

        def validation_step(self, batch, index):
            if self.global_step == 80 and index == 0:
                faults.evaluate_slowly()
            self.log("val_loss", nn.functional.cross_entropy(self.net(batch[0]), batch[1]))

        def on_save_checkpoint(self, checkpoint):
            if self.global_step == 120:
                faults.save_slowly()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), lr=3e-3)

    fp16 = [plugins.MixedPrecision("16-mixed", "cpu", overflowing_scaler())] if args.fp16 else []
    trainer = lightning.Trainer(
        accelerator="cpu", devices=WORLD, strategy="ddp" if WORLD > 1 else "auto", plugins=fp16,
        max_epochs=args.steps // SAVE_EVERY, log_every_n_steps=args.log_every,
        default_root_dir="exp", logger=None if args.trainer != "lightning-no-logger" else False,
        callbacks=[callbacks.TQDMProgressBar()] if args.trainer == "lightning-tqdm" else [])
    trainer.fit(Module(), DataLoader(points(SAVE_EVERY * 16 * WORLD), 16),
                DataLoader(points(64), 16), ckpt_path=args.resume)


TRAINERS = {"loop": loop, "hf": hugging_face, "lightning": lightning_module,
            "lightning-tqdm": lightning_module, "lightning-no-logger": lightning_module}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer", choices=TRAINERS)
    parser.add_argument("--fault", choices=["none", "nan", "hang", "kill", "raise"], default="none")
    parser.add_argument("--fault-step", type=int, default=95)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--log-every", type=int, default=10)
    parser.add_argument("--pace", type=float, default=0.05, help="seconds to sleep in each step")
    parser.add_argument("--fp16", action="store_true", help="with routine overflows")
    parser.add_argument("--slow", type=int, default=0, help="seconds for one evaluation and save")
    parser.add_argument("--resume")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    TRAINERS[args.trainer](args, Faults(args))
    # A process group that is left to the interpreter's exit can hang there.
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
