"""`scan` on each file format, sound and damaged."""

import argparse
import json
import os
import pathlib
import struct
import zipfile

from checkpoint_files import (INF, NAN, Call, Storage, Tensor, bundle, distributed, named,
                              safetensors, torch_legacy, torch_members, torch_zip, with_header,
                              zipped)
from harness import ProgramTest

MIXED = {
    "a": Tensor([1.5, NAN, -7.0, INF, -INF, 0.0], shape=(2, 3)),
    "b": Tensor([NAN, -65504.0], "float16"),
    "c": Tensor([0x7FC0, 0xC040, 0x7F80], "bfloat16"),
    "d": Tensor([NAN], "float64", shape=()),
    "empty": Tensor([], shape=(0, 3)),
    "steps": Tensor([-1, -1], "int64"),  # All ones: NaN, if read as a float.
}
MIXED_COUNTS = {"a": (1, 2, 7.0), "b": (1, 0, 65504.0), "c": (1, 1, 3.0), "d": (1, 0, None),
                "empty": (0, 0, None)}
FINITE = {"w": Tensor([1.0, 2.0, 3.0]), "steps": Tensor([7], "int64")}


class FormatTest(ProgramTest):
    def scan(self, content):
        """`content` is one file's bytes, or a folder as file name to bytes."""
        files = content if isinstance(content, dict) else {"file.pt": content}
        folder = f"case{len(list(self.dir.iterdir()))}"
        for name, data in files.items():
            self.write(f"{folder}/{name}", data)
        [checkpoint] = self.answer("scan", "--device", "cpu", folder)["checkpoints"]
        return checkpoint

    def counts(self, content):
        checkpoint = self.scan(content)
        self.assertNotEqual(checkpoint["status"], "unreadable", checkpoint["reason"])
        return {name: (t["nan"], t["inf"], t["max_abs"])
                for name, t in checkpoint["tensors"].items()}

    def assert_unreadable(self, content, reason):
        checkpoint = self.scan(content)
        self.assertEqual((checkpoint["status"], checkpoint["usable"]), ("unreadable", False))
        self.assertIn(reason, checkpoint["reason"])


class Counting(FormatTest):
    def test_every_format_gives_the_same_counts(self):
        for name, content in {
            "zip": torch_zip(MIXED),
            **{f"protocol {n}": torch_zip(MIXED, n) for n in (1, 3, 4, 5)},
            **{f"legacy, protocol {n}": torch_legacy(MIXED, n) for n in (1, 5)},
            "zip64": torch_zip(MIXED, zip64=True),
            "deflated": torch_zip(MIXED, method=zipfile.ZIP_DEFLATED),
            "a root that is not ASCII": torch_zip(MIXED, root="modèle"),
            "legacy": torch_legacy(MIXED),
            "safetensors": safetensors(MIXED),
            "bundle": bundle("model.ckpt-1", MIXED),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.counts(content), MIXED_COUNTS)

    def test_an_untyped_storage_takes_its_type_from_the_tensor(self):
        checkpoint = self.scan(torch_zip({"w": Tensor([0x7F, 0xFE, 0x78], "float8_e4m3fn")}))
        self.assertEqual(checkpoint["tensors"]["w"],
                         {"dtype": "float8_e4m3fn", "shape": [3], "nan": 1, "inf": 0,
                          "max_abs": 448.0, "part": "model", "damaged": True})

    def test_a_view_counts_only_its_own_elements(self):
        grid = Storage([NAN, 1.0, 2.0, 3.0, NAN, 5.0, 6.0, 7.0, INF])
        saved = {"column": Tensor(grid, shape=(3,), strides=(3,), offset=1),
                 "corner": Tensor(grid, shape=(2, 2), strides=(4, 1), offset=1),
                 "expanded": Tensor(grid, shape=(1000, 2), strides=(0, 1)),
                 "tied": Tensor(grid), "transposed": Tensor(grid, shape=(3, 3), strides=(1, 3))}
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            self.assertEqual(self.counts(torch_zip(saved, method=method)),
                             {"column": (1, 0, 7.0), "corner": (0, 0, 6.0),
                              "expanded": (1000, 0, 1.0), "tied": (2, 1, 7.0),
                              "transposed": (2, 1, 7.0)})

    def test_tensors_are_found_inside_any_object(self):
        one = Tensor([1.0])
        _, arguments = one.__reduce__()
        loop = {"w": one}
        loop["self"] = loop
        saved = {
            "args": argparse.Namespace(path=pathlib.PurePosixPath("exp"), scale=one, big=2**70),
            "list": [None, (one, b"bytes")],
            "parameter": Call("torch._utils._rebuild_parameter", one, True, {}),
            "subclass": Call("torch._tensor._rebuild_from_type_v2",
                             named("torch._utils._rebuild_tensor_v2"), named("torch.Tensor"),
                             arguments, {}),
            "loop": loop, 1: one, "1": one}
        self.assertEqual(list(self.counts(torch_zip(saved))),
                         ["args/scale", "list/1/0", "parameter", "subclass", "loop/w", "1", "1#2"])

    def test_a_pickle_is_never_run(self):
        saved = {"hook": Call(os.mkdir, str(self.dir / "ran")), "w": Tensor([NAN])}
        self.assertEqual(self.counts(torch_zip(saved)), {"w": (1, 0, None)})
        self.assertFalse((self.dir / "ran").exists())

    def test_a_storage_outside_any_tensor_is_counted_and_noted(self):
        checkpoint = self.scan(torch_zip({"odd": Call("custom.rebuild", Storage([1.0, NAN]))}))
        self.assertEqual(checkpoint["tensors"]["odd/0"]["nan"], 1)
        self.assertIn("counted whole", checkpoint["notes"][0])

    def test_shards_add_up(self):
        halves = [Tensor([NAN, 1.0]), Tensor([INF, NAN, 9.0])]
        self.assertEqual(self.counts(bundle("m", {"table": halves})), {"table": (2, 1, 9.0)})
        files = distributed({("model", "b"): [Tensor([4.0])], ("model", "fc.w"): halves})
        self.assertEqual(self.counts(files), {"model/b": (0, 0, 4.0), "model/fc.w": (2, 1, 9.0)})

    def test_a_distributed_checkpoint_has_tensors_inside_its_objects_too(self):
        tensors = {("b",): [Tensor([4.0])], ("w",): [Tensor([NAN, 1.0]), Tensor([INF, 9.0])]}
        objects = {"step": torch_zip(7), "extra": torch_zip({"scale": Tensor([NAN, 2.0])}),
                   "blob": b"anything"}
        for as_safetensors in (False, True):
            with self.subTest(as_safetensors=as_safetensors):
                files = distributed(tensors, objects, as_safetensors)
                self.assertEqual(self.counts(files),
                                 {"b": (0, 0, 4.0), "w": (1, 1, 9.0), "extra/scale": (1, 0, 2.0)})
                self.assertEqual(self.scan(files)["notes"], [
                    "items stored as raw bytes, which were not checked: 1, such as 'blob'"])
                self.assert_unreadable({**files, "__1_0.distcp": files["__1_0.distcp"][:-1]},
                                       "__1_0.distcp")

    def test_an_index_brings_its_shards_whatever_they_are_called(self):
        index = json.dumps({"weight_map": {"x": "one.safetensors", "y": "two.safetensors"}})
        files = {"model.safetensors.index.json": index,
                 "one.safetensors": safetensors({"x": Tensor([1.0])})}
        self.assert_unreadable(files, "two.safetensors: cannot open")
        files["two.safetensors"] = safetensors({"y": Tensor([NAN])})
        self.assertEqual(self.counts(files), {"x": (0, 0, 1.0), "y": (1, 0, None)})


class BadInput(FormatTest):
    def test_a_file_cut_anywhere_is_unreadable(self):
        files = {"a.pt": torch_zip(FINITE), "b.pt": torch_legacy(FINITE),
                 "c.safetensors": safetensors(FINITE)}
        for whole in (*({name: data} for name, data in files.items()), bundle("m", FINITE),
                      distributed({("w",): [FINITE["w"]]})):
            for name, data in whole.items():
                for length in range(len(data)):
                    for other, content in {**whole, name: data[:length]}.items():
                        self.write(f"{name}.cuts/{length}/{other}", content)
                with self.subTest(name):
                    found = self.answer("scan", f"{name}.cuts/*")["checkpoints"]
                    self.assertEqual([c["status"] for c in found], ["unreadable"] * len(data))

    def test_the_reason_names_what_the_file_is(self):
        for content, reason in [
            (b"", "empty"), (bytes(4096), "starts with zeros"), (b"hello\n" * 20, "not a torch"),
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (b"\x1f\x8b\x08" + bytes(60), "gzip"), (b"\x80\x04N.", "plain pickle"),
            (zipped({"data.pkl": b"P('storage', 0)\n."}), "protocol 0, which torch.load cannot"),
            (zipped({"weights.npy": b"x"}), "without data.pkl"),
            (zipped({**torch_members(FINITE), "byteorder": b"big"}), "big-endian"),
            (torch_zip(FINITE, method=zipfile.ZIP_BZIP2), "torch.load cannot read"),
        ]:
            with self.subTest(reason):
                self.assert_unreadable(content, reason)

    def test_corrupt_torch_files(self):
        members = torch_members(FINITE)
        self.assert_unreadable(torch_zip(FINITE).replace(b"steps", b"stips"), "checksum")
        self.assert_unreadable(zipped({**members, "data/1": b"\0"}), "data/1 is missing or short")
        self.assert_unreadable(torch_zip({"w": Tensor([1.0], shape=(2,))}), "past its storage")
        self.assert_unreadable(torch_zip({"w": Tensor([1.0], offset=2**62)}), "impossibly large")

    def test_corrupt_safetensors(self):
        entry = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}
        for header, reason in [
            ({"w": {**entry, "shape": [2]}}, "does not match its data"),
            ({"w": {**entry, "shape": [-1]}}, "no valid shape"),
            ({"w": {**entry, "dtype": "F31"}}, "unknown dtype 'F31'"),
            ({"w": entry, "v": entry}, "overlap"), ({"w": 3}, "no valid data_offsets"),
            ({}, "4 bytes follow"),
        ]:
            with self.subTest(reason):
                self.assert_unreadable(with_header(header, bytes(4)), reason)

    def test_a_damaged_block_of_a_bundle_index_does_not_hide_its_tensors(self):
        files = bundle("m", {"fine": Tensor([1.0]), "poisoned": Tensor([NAN])})
        files["m.index"] = files["m.index"].replace(b"poisoned", b"poisonex", 1)
        self.assert_unreadable(files, "checksum mismatch")

    def test_unfinished_saves(self):
        files = distributed({("w",): [Tensor([1.0]), Tensor([2.0])]})
        self.assert_unreadable({k: v for k, v in files.items() if k != ".metadata"}, "no .metadata")
        self.assert_unreadable({k: v for k, v in files.items() if "_1_" not in k}, "__1_0.distcp")
        self.assert_unreadable({**files, "__1_0.distcp": bytes(9999)}, "not serialised by torch")
        self.assert_unreadable({"m.data-00000-of-00001": bytes(4)}, "no .index")
        shard = safetensors(FINITE)
        self.assert_unreadable({"model-00001-of-00003.safetensors": shard}, "only 1 of its 3")
        self.assert_unreadable({f"ckpt-rank{rank}.pt": shard for rank in (0, 2)}, "ranks 0 to 2")

    def test_an_index_cannot_point_outside_its_folder(self):
        self.write("secret.safetensors", safetensors(FINITE))
        index = json.dumps({"weight_map": {"w": "../secret.safetensors"}})
        self.assert_unreadable({"model.safetensors.index.json": index}, "outside its folder")

    def test_limits(self):
        nested = b"\x80\x02" + b"]" * 100000 + b"a" * 99999 + b"."
        self.assert_unreadable(zipped({"data.pkl": nested}), "limit of 256 levels")
        self.assert_unreadable(zipped({"data.pkl": b"(" * 100000}), "limit of 256 levels")
        self.assert_unreadable(struct.pack("<Q", 100_000_001) + b"{}", "over the limit")
        huge = Tensor([1.0], shape=(2**30, 2**30), strides=(0, 0))
        self.assert_unreadable(torch_zip(huge), "limit of 2^48 elements")
        overlapping = Tensor([1.0] * 4000, shape=(1000,) * 4, strides=(1,) * 4)
        self.assert_unreadable(torch_zip(overlapping), "limit of 64 times")

    def test_sharing_cannot_multiply_the_work(self):
        shared = [Tensor([NAN])]
        for _ in range(60):
            shared = [shared, shared]
        self.assertEqual(set(self.counts(torch_zip(shared)).values()), {(1, 0, None)})

    def test_a_pipe_is_refused_without_waiting_for_it(self):
        os.mkfifo(self.dir / "pipe.pt")
        self.assertIn("not a regular file", self.nanwatch("scan", "pipe.pt", status=1).stdout)
