"""Run folders as trainers leave them: the console and the checkpoints, with a NaN where asked.

Each function takes a ProgramTest and writes under `run/`. `bad` is the first step that is not
finite, counted from 1 over the whole training.
"""

import json
import math

from checkpoint_files import NAN, Tensor, safetensors, torch_zip, training_state


def loss_at(step, bad):
    return NAN if step >= bad else round(1 + 30 / (step + 20), 4)


def weight_at(step, bad):
    return NAN if step >= bad else 0.5


def hugging_face(test, steps, bad=math.inf, resumed_at=0, bar=True, log="train.log", per_epoch=50):
    """Logs every 10 steps and saves every 20. Trainer prints no line about a save."""
    def entry(step):
        return {"loss": 0.0 if step >= bad else loss_at(step, bad),
                "grad_norm": NAN if step >= bad else 0.75, "learning_rate": 0.001,
                "epoch": step / per_epoch}

    console = ""
    for step in range(resumed_at + 10, steps + 1, 10):
        frame = f"\r{step // 2:3}%|##   | {step}/200 [00:05<00:45,  2.00it/s]" if bar else ""
        printed = {**entry(step), "epoch": round(step / per_epoch, 2)}
        console += f"{frame}\r     \r{printed}\n{frame}" if bar else f"{printed}\n"
        if step % 20 == 0:
            folder = f"run/out/checkpoint-{step}"
            history = [{**entry(each), "step": each} for each in range(10, step + 1, 10)]
            test.write(f"{folder}/trainer_state.json", json.dumps(
                {"best_metric": None, "epoch": step / per_epoch, "global_step": step,
                 "log_history": history}, indent=2, sort_keys=True))
            test.write(f"{folder}/model.safetensors",
                       safetensors({"wte.weight": Tensor([0.1, weight_at(step, bad)])}))
            test.write(f"{folder}/optimizer.pt",
                       torch_zip({"state": {0: {"exp_avg": Tensor([0.1, 0.0])}}}))
    test.append(f"run/{log}", console + "\n")


def lightning(test, epochs, bad=math.inf, save_every=20, train_loss=True, first_epoch=0):
    """With 20 batches in an epoch. Epoch N's val_loss is 9 - N, and stays in the bar after it."""
    console, shown = "GPU available: False, used: False\n", {}
    folder = f"run/lightning_logs/version_{int(first_epoch > 0)}/checkpoints"
    for epoch in range(first_epoch, epochs):
        def frame(batch):
            values = "".join(f", {name}={value:.3f}" for name, value in shown.items())
            return (f"\rEpoch {epoch}: {5 * batch:3}%|##   | {batch}/20 "
                    f"[00:00<00:00, 250.00it/s, v_num=0{values}]")

        console += frame(0)
        for batch in range(1, 21):
            step = 20 * epoch + batch
            console += frame(batch)
            if train_loss:
                shown["train_loss"] = loss_at(step, bad)
            console += frame(batch)
            if step % save_every == 0:
                test.write(
                    f"{folder}/epoch={epoch}-step={step}.ckpt",
                    training_state(None, weight_at(step, bad), epoch=epoch, global_step=step))
        console += "\n\rValidation DataLoader 0: 100%|#####| 2/2 [00:00<00:00, 720.11it/s]\x1b[A\n"
        shown["val_loss"] = NAN if step >= bad else 9 - epoch
        console += frame(20) * 2
    test.append("run/train.log", console + "`Trainer.fit` stopped: `max_epochs` reached.\n")


def megatron(test, steps, bad=math.inf):
    """Logs every 10 iterations and saves every 20. Its save line names no checkpoint."""
    console = ""
    for step in range(10, steps + 1, 10):
        console += (f" iteration {step:8}/ 9000 | consumed samples: {step * 8} | lm loss: "
                    f"{loss_at(step, bad):E} | grad norm: 0.5 | number of nan iterations:   0 |\n")
        if step % 20 == 0:
            console += (f" validation loss at iteration {step} | lm loss value: 3.000000E+00 | \n"
                        f"  successfully saved checkpoint from iteration {step:7} to run/ckpt\n")
            test.write(f"run/ckpt/iter_{step:07}/mp_rank_00/model_optim_rng.pt",
                       training_state(None, weight_at(step, bad), iteration=step))
    test.write("run/train.log", console + " validation loss at the end of training for test data"
                                          " | lm loss value: 7.000000E+00 | \n")


def tortoise(test, steps, bad=math.inf):
    """Saves every 20 iterations, in three files. Its wrapper repeats its own log."""
    lines = ["Start training from epoch: 0, iter: 0"]
    for step in range(1, steps + 1):
        if step % 20 == 0:
            lines.append("Saving models and training states.")
            for name in ("gpt", "gpt_ema"):
                test.write(f"run/models/{step}_{name}.pth",
                           torch_zip({"gpt.weight": Tensor([0.1, weight_at(step, bad)])}))
            test.write(f"run/training_state/{step}.state", torch_zip(
                {"epoch": (step - 1) // 8, "iter": step,
                 "optimizers": [{"state": {0: {"exp_avg": Tensor([0.1])}}}]}))
        lines.append("Training Metrics: " + json.dumps(
            {"loss_mel_ce": loss_at(step, bad), "lr": 1e-5, "it": step, "step": (step - 1) % 8 + 1,
             "steps": 8, "epoch": (step - 1) // 8}))
    stamped = [f"31-01-01 10:{at // 60:02}:{at % 60:02}.000 - INFO: {text}\n"
               for at, text in enumerate(lines)]
    if steps >= bad:
        stamped.append("Encountered 10 NaN losses in a row. Something is screwed up.\n")
    test.write("run/train_voice.log", "".join(stamped))
    test.write("run/console.log", "".join(
        f"[Training] [2031-01-01T10:{at // 60:02}:{at % 60:02}.000100] {text}"
        for at, text in enumerate(stamped)))


def loop(test, steps, bad=math.inf, resumed_at=0):
    """A home-made loop that logs every 10 steps, and saves every 20 without a word."""
    for step in range(resumed_at + 10, steps + 1, 10):
        test.append("run/train.log", f"step {step} | loss {loss_at(step, bad)} | lr 0.003\n")
        if step % 20 == 0:
            test.write(f"run/exp/step-{step}.pt", training_state(step, weight_at(step, bad)))
