"""Writes first inputs for the checkpoint fuzzers: checkpoint_seeds.py FOLDER."""

import pathlib
import sys
import zipfile
from unittest import mock

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "cli"))
import checkpoint_files as files  # noqa: E402
from checkpoint_files import Call, Storage, Tensor  # noqa: E402

flat = {"w": Tensor([1.0, files.NAN], shape=(1, 2)), "h": Tensor([2.0], "float16"),
        "global_step": Tensor([3], "int64")}
halves = [Tensor([1.0]), Tensor([2.0, 3.0])]
nested = {"model": flat, "step": 3, "fp8": Tensor([1], "float8_e4m3fn"), "bare": Storage([1.0]),
          "view": Tensor([0.0] * 9, shape=(2, 2, 3), strides=(4, 2, 0), offset=1),
          "parameter": Call("torch._utils._rebuild_parameter", flat["w"], True, {}),
          "subclass": Call("torch._tensor._rebuild_from_type_v2", flat["h"].__reduce__()[0], None,
                           flat["h"].__reduce__()[1], {})}


def as_rows(rows):
    return b"".join(bytes([len(part)]) + part for row in rows.items() for part in row)


table = files.bundle("m", {**flat, "p": halves})["m.index"]
with mock.patch.object(files, "leveldb_table", as_rows):
    rows = files.bundle("m", {**flat, "p": halves})["m.index"]

for name, seeds in {
    "pickle": [files.torch_legacy(nested), files.torch_legacy(nested, 1),
               files.distributed({("a", "b"): halves}, {"step": b"3"})[".metadata"]],
    "zip_range": [files.torch_zip(nested), files.torch_zip(flat, 4, zip64=True),
                  files.torch_zip(nested, method=zipfile.ZIP_DEFLATED)],
    "safetensors": [files.safetensors(flat), b'{"weight_map": {"w": "a.safetensors"}}'],
    "bundle": [table, rows],
}.items():
    folder = pathlib.Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
