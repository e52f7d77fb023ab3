"""Trains a tiny GPT-2 with Hugging Face's Trainer on the CPU, and ruins a weight on the way.

Usage: tiny_trainer.py BAD_STEP, where 0 leaves the run healthy.
"""

import sys

import torch
import transformers


class Ruin(transformers.TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_begin(self, args, state, control, model=None, **kwargs):
        if state.global_step + 1 == self.step:
            model.transformer.ln_f.weight.data[0] = float("nan")


def main():
    transformers.set_seed(1)
    torch.set_num_threads(1)
    config = transformers.GPT2Config(vocab_size=32, n_positions=16, n_embd=16, n_layer=1, n_head=2,
                                     bos_token_id=0, eos_token_id=0)
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(0, 12, (960, 16))]
    arguments = transformers.TrainingArguments(
        output_dir="out", num_train_epochs=1, per_device_train_batch_size=4, learning_rate=1e-3,
        logging_steps=2, eval_strategy="steps", eval_steps=100, save_strategy="no", report_to=[],
        use_cpu=True)
    transformers.Trainer(model=transformers.GPT2LMHeadModel(config), args=arguments,
                         train_dataset=rows, eval_dataset=rows[:32],
                         callbacks=[Ruin(int(sys.argv[1]))]).train()


if __name__ == "__main__":
    main()
