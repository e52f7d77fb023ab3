"""Writes checkpoints byte for byte as their libraries do, with the standard library alone."""

import collections
import io
import json
import math
import pickle
import struct
import sys
import types
import zipfile

NAN, INF = math.nan, math.inf

Dtype = collections.namedtuple("Dtype", "code storage safetensors tensorflow")
DTYPES = {
    "float64": Dtype("d", "DoubleStorage", "F64", 2),
    "float32": Dtype("f", "FloatStorage", "F32", 1),
    "float16": Dtype("e", "HalfStorage", "F16", 19),
    "int64": Dtype("q", "LongStorage", "I64", 9),
    # These two take bit patterns as their values.
    "bfloat16": Dtype("H", "BFloat16Storage", "BF16", 14),
    "float8_e4m3fn": Dtype("B", None, "F8_E4M3", 25),
}


def named(dotted):
    """A class that pickles as the global `dotted`."""
    module, name = dotted.rsplit(".", 1)
    for parent in (module.split(".")[0], module):
        sys.modules.setdefault(parent, types.ModuleType(parent))
    return vars(sys.modules[module]).setdefault(name, type(name, (), {"__module__": module}))


class Call:
    def __init__(self, function, *args, state=None):
        self.reduced = (named(function) if isinstance(function, str) else function, args, state)

    def __reduce__(self):
        return self.reduced


class Storage:
    def __init__(self, values, dtype="float32"):
        self.dtype, self.count = dtype, len(values)
        self.bytes = struct.pack(f"<{len(values)}{DTYPES[dtype].code}", *values)


class Tensor:
    """Of a list of values, or a view of a Storage."""

    def __init__(self, data, dtype="float32", shape=None, strides=None, offset=0):
        self.storage = data if isinstance(data, Storage) else Storage(data, dtype)
        self.shape = (self.storage.count,) if shape is None else shape
        self.strides = strides or tuple(math.prod(self.shape[i + 1:])
                                        for i in range(len(self.shape)))
        self.offset = offset

    def __reduce__(self):
        args = (self.storage, self.offset, self.shape, self.strides, False,
                collections.OrderedDict())
        if DTYPES[self.storage.dtype].storage:
            return named("torch._utils._rebuild_tensor_v2"), args
        dtype = named(f"torch.{self.storage.dtype}")
        return named("torch._utils._rebuild_tensor_v3"), (*args, dtype)


def pickled(saved, protocol=2, legacy=False):
    """The pickle, and the storages in the order of their keys."""
    storages = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, storage):
            if not isinstance(storage, Storage):
                return None
            if storage not in storages:
                storages.append(storage)
            kind = named("torch." + (DTYPES[storage.dtype].storage or "storage.UntypedStorage"))
            key = str(storages.index(storage))
            return ("storage", kind, key, "cuda:0", storage.count) + (None,) * legacy

    out = io.BytesIO()
    Pickler(out, protocol).dump(saved)
    return out.getvalue(), storages


class Unseekable(io.BytesIO):
    """Makes zipfile put sizes and checksums after the data, as torch.save does."""

    def seek(self, *_):
        raise OSError


def zipped(members, root="archive", method=zipfile.ZIP_STORED, zip64=False):
    out = Unseekable()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            with archive.open(f"{root}/{name}", "w", force_zip64=zip64) as member:
                member.write(content)
    return out.getvalue()


def torch_members(saved, protocol=2):
    data, storages = pickled(saved, protocol)
    return {"data.pkl": data, "byteorder": b"little",
            **{f"data/{key}": storage.bytes for key, storage in enumerate(storages)}}


def torch_zip(saved, protocol=2, **options):
    return zipped(torch_members(saved, protocol), **options)


def torch_legacy(saved, protocol=2):
    data, storages = pickled(saved, protocol, legacy=True)
    head = (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True})
    keys = range(len(storages))[::-1]
    return b"".join([*(pickle.dumps(part, protocol) for part in head), data,
                     pickle.dumps([str(key) for key in keys], protocol),
                     *(struct.pack("<q", storages[k].count) + storages[k].bytes for k in keys)])


def with_header(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors(tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        header[name] = {"dtype": DTYPES[tensor.storage.dtype].safetensors, "shape": tensor.shape,
                        "data_offsets": [len(data), len(data) + len(tensor.storage.bytes)]}
        data += tensor.storage.bytes
    return with_header(header, data)


def distributed(tensors, objects=None, as_safetensors=False):
    """File name to content. `tensors` maps a path of keys to one flat Tensor for each rank, and
    `objects` a name to its bytes."""
    def instance(name, **fields):
        return Call(f"torch.distributed.checkpoint.metadata.{name}", state=fields)

    def size(length):
        return Call("torch.Size", (length,))

    def place(name, file, length, **index):
        places[instance("MetadataIndex", fqn=name, **index)] = instance(
            "_StorageInfo", relative_path=file, offset=len(files[file]), length=length)

    files, bare = collections.defaultdict(bytes), collections.defaultdict(dict)
    described, places = {}, {}
    for name, content in (objects or {}).items():
        described[name] = instance("BytesStorageMetadata")
        place(name, "__0_0.distcp", len(content))
        files["__0_0.distcp"] += content
    for keys, chunks in tensors.items():
        name, start, listed = ".".join(keys), 0, []
        for rank, chunk in enumerate(chunks):
            file = f"__{rank}_0.distcp"
            content = chunk.storage.bytes if as_safetensors else torch_zip(chunk)
            place(name, file, len(content), index=rank, offset=size(start))
            if as_safetensors:
                bare[file][name] = chunk
            else:
                files[file] += content
            listed.append(instance("ChunkStorageMetadata", offsets=size(start),
                                   sizes=size(chunk.shape[0])))
            start += chunk.shape[0]
        properties = Call("torch.distributed.checkpoint.metadata.TensorProperties",
                          state=(named(f"torch.{chunks[0].storage.dtype}"), None))
        described[name] = instance("TensorStorageMetadata", properties=properties,
                                   size=size(start), chunks=listed)
    for file, held in bare.items():
        files[file] += safetensors(held)
    root = instance("Metadata", state_dict_metadata=described, storage_data=places,
                    planner_data={".".join(keys): keys for keys in tensors})
    return {**files, ".metadata": pickle.dumps(root, 4)}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value) if value else b""
    return varint(number << 3 | 2) + varint(len(value)) + value


def masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def leveldb_table(rows):
    """With a block for each row."""
    out = bytearray()

    def add_block(entries):
        block = b"".join(b"\0" + varint(len(k)) + varint(len(v)) + k + v for k, v in entries)
        block += struct.pack("<II", 0, 1)
        handle = varint(len(out)) + varint(len(block))
        out.extend(block + b"\0" + masked_crc32c(block + b"\0"))
        return handle

    index = [(key, add_block([(key, value)])) for key, value in sorted(rows.items())]
    footer = add_block([]) + add_block(index)
    return bytes(out) + footer.ljust(40, b"\0") + bytes.fromhex("57FB808B247547DB")


def bundle(prefix, tensors):
    """File name to content. A list of flat Tensors is a partitioned variable."""
    rows, data = {b"": field(1, 1)}, bytearray()

    def entry(tensor, shape):
        return (field(1, DTYPES[tensor.storage.dtype].tensorflow)
                + field(2, b"".join(field(2, field(1, size)) for size in shape)))

    def add(key, tensor):
        rows[key] = (entry(tensor, tensor.shape) + field(4, len(data))
                     + field(5, len(tensor.storage.bytes)))
        data.extend(tensor.storage.bytes)

    for name, tensor in tensors.items():
        if isinstance(tensor, Tensor):
            add(name.encode(), tensor)
            continue
        rows[name.encode()] = (entry(tensor[0], [sum(part.shape[0] for part in tensor)])
                               + field(7, b"") * len(tensor))
        for number, part in enumerate(tensor):
            add(b"\0" + name.encode() + b"\0\1\1\1" + bytes([128 + number]), part)
    return {f"{prefix}.index": leveldb_table(rows), f"{prefix}.data-00000-of-00001": bytes(data)}


def training_state(step=None, weight=0.5, moment=0.1, **more):
    """A torch.save of two weight tensors and their optimizer."""
    model = {"fc.weight": Tensor([0.1, weight, -0.2, 0.0]), "fc.bias": Tensor([weight / 2, 0.0])}
    saved = {"model": model, "optimizer": {"state": {0: {"exp_avg": Tensor([moment, 0.0])}}}}
    return torch_zip({**saved, **({} if step is None else {"batch_idx_train": step}), **more})
