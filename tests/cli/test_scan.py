"""What `scan` and `resume-from` make of a run's checkpoints."""

import json
import os
import pty
import subprocess

from checkpoint_files import (INF, NAN, Storage, Tensor, bundle, distributed, safetensors,
                              torch_zip, training_state)
from harness import NANWATCH, ProgramTest


def weights(value=0.5):
    return {"fc.weight": Tensor([value, 0.25])}


def moments(value=0.1):
    return {"state": {0: {"exp_avg": Tensor([value, 0.0])}}}


class ScanTest(ProgramTest):
    def write_all(self, files, folder="exp"):
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)

    def verdicts(self, *paths):
        found = self.answer("scan", *(paths or ["exp"]))["checkpoints"]
        return [(checkpoint["path"], checkpoint["usable"]) for checkpoint in found]

    def assert_resumes_from(self, path):
        self.assertEqual(self.nanwatch("resume-from", "exp", status=0).stdout, path + "\n")
        self.assertEqual(self.answer("scan", "exp")["resume_from"], path)


class Judgement(ScanTest):
    def test_the_text_groups_damage_and_names_the_worst_first(self):
        self.write_all({"checkpoint-40.pt": training_state(40), "checkpoint-120.pt": b""})
        self.write("exp/checkpoint-80.pt", torch_zip({
            "model": {"some": Tensor([NAN, 1, 1, INF]), "all\x1b": Tensor([NAN]),
                      "mask": Tensor([-INF, 1.0])},
            "model_avg": weights(), "optimizer": moments(INF), "cur_epoch": 2}))
        self.assertEqual(self.nanwatch("scan", "--device", "cpu", "exp", status=1).stdout, """\
usable      exp/checkpoint-40.pt  step 40, 3 tensors, largest weight 0.5
DAMAGED     exp/checkpoint-80.pt  epoch 2, step 80, 5 tensors
  model           2 of 3 tensors hold NaN or Inf
    model/all\\x1b  1 NaN in float32 [1]
    model/some     1 NaN, 1 Inf in float32 [4]
  averaged model  sound (1 tensor)
  optimizer       1 of 1 tensor holds Inf
    optimizer/state/0/exp_avg  1 Inf in float32 [2]
  by design       model/mask  1 Inf in float32 [2]
UNREADABLE  exp/checkpoint-120.pt  step 120
  reason          empty: the save failed or is still being written

resume from  exp/checkpoint-40.pt
""")

    def test_inf_is_harmless_only_by_design(self):
        for name, values, usable in [
            ("attn_mask", [-INF, 1.0], True), ("unnamed", [-INF, 0.0], True),
            ("callbacks/kth_value", [INF], True), ("observer.min_val", [INF], True),
            ("callbacks/best_k_models/a.ckpt", [INF], True), ("loss", [INF], False),
            ("attn_mask", [INF, 0.0], False), ("attn_mask", [NAN, 0.0], False),
            ("mask_head.weight", [-INF, 1.0], False), ("optimizer/v", [-INF, 0.0], False),
        ]:
            with self.subTest(name=name, values=values):
                self.write("a.pt", torch_zip({**weights(), name: Tensor(values)}))
                [found] = self.answer("scan", "a.pt", status=int(not usable))["checkpoints"]
                self.assertEqual((found["status"], found["usable"]), ("nonfinite", usable))

    def test_weights_that_exploded_are_not_offered_even_once_they_stand_still(self):
        for step, weight in [(40, 0.5), (80, 700.0), (120, 700.0)]:
            self.write(f"exp/checkpoint-{step}.pt", training_state(step, weight))
        self.assert_resumes_from("exp/checkpoint-40.pt")
        last = self.answer("scan", "exp")["checkpoints"][-1]
        self.assertEqual((last["status"], last["jump"]["since"], last["jump"]["grown"]),
                         ("clean", "exp/checkpoint-40.pt", 2))

    def test_one_tensor_that_jumped_is_only_a_warning(self):
        for step, value in [(1, 0.5), (2, 90.0)]:
            self.write(f"exp/step-{step}.pt", torch_zip({
                "a": Tensor([value, 0]), "b": Tensor([1, 0]), "c": Tensor([1, 0]),
                "bn.running_var": Tensor([value, 0])}))
        self.assertIn("warning         1 of 3 weight tensors grew over 100-fold since step-1.pt: "
                      "a from 0.5 to 90", self.nanwatch("scan", "exp", status=0).stdout)

    def test_dumps_and_files_without_weights_are_never_offered(self):
        self.write_all({"epoch-1.pt": training_state(10), "bad-model-0.pt": training_state(99),
                        "step-50.pt": torch_zip({"optimizer": moments()}),
                        **bundle("net.002.crash_7", weights())})
        self.assert_resumes_from("exp/epoch-1.pt")
        self.assertEqual([usable for _, usable in self.verdicts()].count(False), 3)

    def test_nothing_usable_prints_nothing(self):
        self.write("exp/checkpoint-1.pt", training_state(moment=NAN))
        (self.dir / "new").mkdir()
        done = self.nanwatch("resume-from", "exp", status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("checkpoint-1.pt: optimizer: 1 of 1 tensor holds NaN", done.stderr)
        self.assertEqual(self.nanwatch("resume-from", "new", status=1).stdout, "")

    def test_mistakes_exit_with_2(self):
        self.write("empty/notes.txt", "no checkpoint")
        self.write("a.pt", training_state())
        for arguments in (["scan"], ["scan", "missing"], ["scan", "empty"], ["resume-from", "x"],
                          ["scan", "--scan-threads=0", "a.pt"], ["scan", "--scan-rate=-1", "a.pt"]):
            with self.subTest(arguments):
                self.assertEqual(self.nanwatch(*arguments, status=2).stdout, "")

    def test_without_a_gpu_auto_says_why_and_cuda_fails(self):
        self.write("a.pt", training_state())
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        answer = self.answer("scan", "a.pt", env=hidden)
        self.assertEqual(answer["device"], "cpu")
        failed = self.nanwatch("scan", "--device", "cuda", "a.pt", env=hidden, status=2)
        self.assertIn("--device cuda: " + answer["device_note"], failed.stderr)

    def test_a_slow_scan_shows_a_bar_on_a_terminal(self):
        self.write("a.pt", torch_zip([Tensor([1.0] * 2500) for _ in range(6)]))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        subprocess.run([NANWATCH, "scan", "--scan-rate", "0.1", "--scan-threads", "1", "a.pt"],
                       cwd=self.dir, stdout=subprocess.DEVNULL, stderr=terminal, check=True,
                       env={**os.environ, "TERM": "xterm"})
        os.set_blocking(screen, False)
        self.assertIn(b"scanning [###", os.read(screen, 4096))


class Order(ScanTest):
    def test_steps_decide_rather_than_text_or_time(self):
        for name, step in [("checkpoint-1000.pt", None), ("epoch-2.pt", 950), ("best.pt", 950),
                           ("checkpoint-900.pt", None), ("pretrained.pt", None)]:
            self.write(f"exp/{name}", training_state(step))
        (self.dir / "exp/last.pt").symlink_to("checkpoint-1000.pt")
        self.assertEqual([path[4:] for path, _ in self.verdicts("exp", "exp/*.pt")],
                         ["pretrained.pt", "checkpoint-900.pt", "best.pt", "epoch-2.pt",
                          "checkpoint-1000.pt"])

    def test_steps_under_other_keys_and_as_a_folder_name(self):
        self.write_all({"a.pt": training_state(iter_num=7),
                        "b.pt": training_state(meta={"iter": 8})})
        for step in (10, 9):
            self.write_all(distributed({("w",): [Tensor([1.0])]}), f"exp/{step}")
        self.assertEqual([c["step"] for c in self.answer("scan", "exp")["checkpoints"]],
                         [7, 8, 9, 10])

    def test_a_step_that_restarts_each_epoch(self):
        self.write_all({"a.pt": training_state(900, epoch=1), "b.pt": training_state(5, epoch=2)})
        self.assert_resumes_from("exp/b.pt")

    def test_a_bundle_is_named_by_its_prefix_and_ordered_by_its_global_step(self):
        for name, step in [("old", 5), ("new", 300)]:
            self.write_all(bundle(name, {**weights(), "global_step": Tensor([step], "int64")}))
        self.write_all(bundle("part", weights()), "exp/newer_temp")
        self.assertEqual(self.verdicts(), [("exp/old", True), ("exp/new", True)])
        self.assertEqual(self.verdicts("exp/new"), [("exp/new", True)])


class Grouping(ScanTest):
    def test_a_model_goes_with_its_optimizer_file(self):
        for epoch, moment in [(11, 0.1), (12, NAN)]:
            self.write_all({f"net.0{epoch}.pt": torch_zip({"model": weights()}),
                            f"net.0{epoch}.opt.pt": torch_zip(moments(moment))})
        self.assertEqual(self.verdicts(), [("exp/net.011.pt", True), ("exp/net.012.pt", False)])
        self.assertEqual(self.verdicts("exp/net.012.pt"), [("exp/net.012.pt", False)])

    def test_whatever_the_two_are_called(self):
        for index, names in enumerate([
                ("model_epoch_{}.pt", "optimizer_epoch_{}.pt"), ("model{:06}.pt", "opt{:06}.pt"),
                ("checkpoint_{}.pth", "optimizer_{}.pt"), ("ep_{}_net.pt", "ep_{}_optim.pt")]):
            with self.subTest(names):
                for step, moment in [(1, 0.1), (2, NAN)]:
                    self.write_all({names[0].format(step): torch_zip(weights()),
                                    names[1].format(step): torch_zip(moments(moment))}, index)
                self.assertEqual(self.verdicts(str(index)),
                                 [(f"{index}/{names[0].format(1)}", True),
                                  (f"{index}/{names[0].format(2)}", False)])

    def test_a_sound_file_is_not_offered_beside_a_damaged_one_of_its_step(self):
        self.write_all({"G_1.pth": torch_zip(weights()), "G_2.pth": torch_zip(weights(NAN)),
                        "D_2.pth": torch_zip(weights())})
        self.assert_resumes_from("exp/G_1.pth")

    def test_files_that_are_not_the_runs_checkpoints_are_not_offered(self):
        other = torch_zip({"mean": Tensor([1.0, 2.0])})
        self.write_all({"epoch_3.pth": torch_zip(weights()), "resnet50.pth": torch_zip(weights()),
                        "samples/sample_250.pt": other, "cmvn_stats.pt": other})
        self.assert_resumes_from("exp/epoch_3.pth")
        (self.dir / "exp/resnet50.pth").unlink()
        self.write("exp/epoch_3.pth", torch_zip(weights(NAN)))
        self.assertIn("cmvn_stats.pt: finite, but it shares no weight with exp/epoch_3.pth",
                      self.nanwatch("resume-from", "exp", status=1).stderr)

    def test_a_run_may_go_on_with_fewer_processes(self):
        for step, processes in [(100, 4), (200, 2)]:
            self.write_all({"model.safetensors": safetensors(weights()), "trainer_state.json": "{}",
                            **{f"rng_state_{n}.pth": torch_zip({}) for n in range(processes)}},
                           f"exp/checkpoint-{step}")
        self.assert_resumes_from("exp/checkpoint-200")

    def test_a_step_folder_is_one_checkpoint_and_must_be_whole(self):
        for step, moment in [(5, 0.1), (10, NAN), (15, 0.1)]:
            self.write_all({"model.safetensors": safetensors(weights()),
                            "optimizer.pt": torch_zip(moments(moment)),
                            "rng_state_0.pth": torch_zip({}), "rng_state_1.pth": torch_zip({}),
                            "trainer_state.json": "{}", "tokens.bin": b"\1\2"},
                           f"exp/checkpoint-{step}")
        (self.dir / "exp/checkpoint-15/trainer_state.json").unlink()
        self.assert_resumes_from("exp/checkpoint-5")
        _, poisoned, unfinished = self.answer("scan", "exp/")["checkpoints"]
        self.assertEqual(poisoned["tensors"]["optimizer.pt:state/0/exp_avg"]["nan"], 1)
        self.assertIn("lacks a file trainer_state.json", unfinished["reason"])

    def test_a_trainers_first_save_is_unfinished_until_its_state_is_whole(self):
        state = '{\n  "log": {\n  }\n}\n'
        self.write("exp/checkpoint-5/config.json", "{}")
        for name, content in [("model.safetensors", safetensors(weights())),
                              ("training_args.bin", torch_zip({})),
                              ("optimizer.pt", torch_zip(moments())),
                              ("trainer_state.json", ""), ("trainer_state.json", state[:-2])]:
            self.write(f"exp/checkpoint-5/{name}", content)
            self.assertIn("lacks a file trainer_state.json",
                          self.nanwatch("resume-from", "exp", status=1).stderr)
        self.write("exp/checkpoint-5/trainer_state.json", state)
        self.assert_resumes_from("exp/checkpoint-5")

    def test_other_loops_need_no_trainer_state(self):
        model = {"config.json": "{}", "model.safetensors": safetensors(weights())}
        for folder in ("own/checkpoint-1", "own/checkpoint-2", "final"):
            self.write_all(model, folder)
        self.write_all({**model, "random_states_0.pkl": ""}, "accelerate/checkpoint-1")
        for path in ("own", "own/checkpoint-1", "final", "accelerate"):
            self.nanwatch("scan", path, status=0)

    def test_unfinished_saves_do_not_hide_each_other(self):
        self.write_all({"net.001.opt.pt": torch_zip(moments()),
                        **{f"net.00{n}.pt": torch_zip(weights()) for n in range(1, 6)}})
        self.assert_resumes_from("exp/net.001.pt")

    def test_three_saves_alike_show_that_a_run_has_fewer_ranks_now(self):
        for step, ranks in [(1, 3), (2, 2), (3, 2), (4, 2), (5, 2)]:
            self.write_all({f"step{step}_rank{n}.pt": training_state() for n in range(ranks)})
        self.assertEqual([usable for _, usable in self.verdicts()],
                         [True, False, False, True, True])

    def test_a_run_folder_with_a_name_like_a_step(self):
        self.write_all({"step-1.pt": training_state(), "step-2.pt": training_state(moment=NAN)},
                       "exp/epoch_100")
        self.assert_resumes_from("exp/epoch_100/step-1.pt")

    def test_files_of_ranks_and_of_twin_folders(self):
        for step in (7, 8):
            for rank in range(3):
                self.write(f"ranks/step{step}_rank{rank}.pt",
                           training_state(weight=NAN if (step, rank) == (8, 2) else 0.5))
            averaged = weights(NAN if step == 8 else 1)
            self.write_all({f"models/{step}_gpt.pth": torch_zip(weights()),
                            f"models/{step}_gpt_ema.pth": torch_zip(averaged),
                            f"training_state/{step}.state": torch_zip({"optimizers": [moments()]})})
        self.assertEqual(self.verdicts("ranks"),
                         [("ranks/step7_rank0.pt", True), ("ranks/step8_rank0.pt", False)])
        self.assertEqual(self.verdicts(), [("exp/training_state/7.state", True),
                                           ("exp/training_state/8.state", False)])

    def test_the_other_files_are_counted_beside_an_unreadable_one(self):
        self.write_all({"net.001.pt": torch_zip(weights(NAN)), "net.001.opt.pt": b""})
        [found] = self.answer("scan", "exp")["checkpoints"]
        self.assertEqual((found["status"], found["tensors"]["net.001.pt:fc.weight"]["nan"]),
                         ("unreadable", 1))


class Tasks(ScanTest):
    def setUp(self):
        super().setUp()
        self.write("exp/checkpoint-1.pt", training_state(1))
        self.write("exp/checkpoint-2.pt", torch_zip(
            [Tensor(Storage([NAN] * n + [float(n)] * 99)) for n in range(40)]))
        self.write_all(distributed({("w",): [Tensor([NAN, 1.0])] * 5}), "exp/step-3")
        self.write("exp/checkpoint-4.pt", b"PK\3\4")

    def start(self, task, script, *arguments):
        """As srun starts a task."""
        slurm = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4",
                 "SLURM_PROCID": str(task)}
        return subprocess.Popen(["sh", "-c", "export SLURM_TASK_PID=$$; " + script, NANWATCH,
                                 *arguments], cwd=self.dir, env={**os.environ, **slurm}, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def test_four_tasks_print_the_one_answer_of_a_lone_scan(self):
        arguments = ("scan", "--json", "--device", "cpu", "exp")
        for script, more in [('exec "$0" "$@"', ()), ('"$0" "$@"; exit', ("--share-dir", "exp"))]:
            tasks = [self.start(task, script, *arguments, *more) for task in range(4)]
            outputs = [task.communicate() for task in tasks]
            self.assertEqual(json.loads(outputs[0][0]), self.answer("scan", *arguments[2:]))
            self.assertEqual([outputs[0][1], *outputs[1:]], ["", *[("", "")] * 3])
            self.assertEqual([task.returncode for task in tasks], [1, 0, 0, 0])
            self.assertEqual(list(self.dir.rglob(".nanwatch*")), [])

    def test_a_call_from_within_a_task_answers_alone(self):
        for task in (0, 2):
            process = self.start(task, 'echo "$("$0" resume-from exp)"')
            output, remarks = process.communicate()
            self.assertEqual(output, "exp/checkpoint-1.pt\n")
            self.assertNotIn("tasks", remarks)
