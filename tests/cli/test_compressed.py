"""A log gives the same answer however it is compressed or encoded."""

import bz2
import gzip
import lzma
import struct
import subprocess

import fake_trainer
from harness import NANWATCH, ProgramTest
from test_database import rows

GOOD = fake_trainer.batches(0, 20)
BAD = fake_trainer.batches(20, 25, bad=True)
LOG = (GOOD + BAD).encode()


def zstd_frame(blocks):
    """Each block is a kind, the size of its text, and its content: see RFC 8878."""
    frame = b"\x28\xb5\x2f\xfd\x00\x38"
    for index, (kind, size, content) in enumerate(blocks, 1):
        frame += struct.pack("<I", size << 3 | kind << 1 | (index == len(blocks)))[:3] + content
    return frame


def zstd(data):
    """Python has no zstd, so this stores each line as a raw block."""
    return zstd_frame([(0, len(line), line) for line in data.splitlines(True)])


PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}


class CompressedTest(ProgramTest):
    def gist(self, *args, **options):
        answer = self.answer("why", *args, **options)
        return answer["records"], answer["onset"]["step"], answer["input"]["unreadable_files"]

    def test_each_format_is_read_by_name_in_a_folder_under_a_glob_and_from_a_pipe(self):
        for suffix, pack in PACKERS.items():
            with self.subTest(suffix):
                packed = pack(GOOD.encode()) + bytes(4) + pack(BAD.encode())
                path = self.write(f"{suffix}/train.log.{suffix}", packed)
                self.write(f"{suffix}/train.py.{suffix}", pack(LOG))
                for given in (path, suffix, f"{suffix}/*"):
                    answer = self.answer("why", given)
                    self.assertEqual((answer["records"], answer["input"]["files"]), (50, 1))
                self.assertEqual(self.answer("why", path)["run"], "train")
                with path.open("rb") as pipe:
                    self.assertEqual(self.gist("-", stdin=pipe), (50, 20, 0))

    def test_rotated_files_of_mixed_formats_make_one_attempt(self):
        names = [f"train.log.{4 - age}.{suffix}" for age, suffix in enumerate(PACKERS)]
        for index, (name, pack) in enumerate(zip(names, PACKERS.values())):
            steps = range(index * 5, index * 5 + 5)
            self.write("exp/" + name, pack(b"".join(b"iter %d: loss 2.%d\n" % (n, 99 - n)
                                                    for n in steps)))
        self.write("exp/train.log", "iter 20: loss nan\n")
        answer = self.answer("why", "exp")
        self.assertEqual((answer["records"], answer["attempts"]), (21, 1))

    def test_the_text_before_damage_is_kept_and_the_damage_is_named(self):
        for suffix, pack in PACKERS.items():
            for packed, said in ((pack(LOG)[:-4], "ends early"),
                                 (pack(LOG) + b"not a stream at all", "is corrupt")):
                with self.subTest(suffix=suffix, said=said):
                    answer = self.answer("why", self.write(f"a.log.{suffix}", packed))
                    self.assertEqual(answer["onset"]["step"], 20)
                    self.assertIn(said, str(answer["findings"]))

    def test_a_compressed_file_is_resumed_where_it_was_left(self):
        self.answer("why", self.write("plain/a.log", LOG), "--db", "plain.db")
        for suffix, pack in PACKERS.items():
            with self.subTest(suffix):
                first = pack(GOOD.encode())
                for packed in (first[:-4], first, first + pack(BAD.encode())):
                    self.answer("why", self.write(f"a.log.{suffix}", packed), "--db", suffix)
                self.assertEqual(rows(self.dir / suffix, "SELECT * FROM series"),
                                 rows(self.dir / "plain.db", "SELECT * FROM series"))

    def test_a_bomb_of_each_format_is_refused(self):
        piece = b"x" * (1 << 20)
        bombs = {suffix: pack(piece) for suffix, pack in PACKERS.items()}
        bombs["zst"] = zstd_frame([(1, 1 << 17, b"x")] * 8)
        for suffix, bomb in bombs.items():
            with self.subTest(suffix):
                path = self.write(f"a.log.{suffix}", bomb * 48)
                self.assertIn("400 times", self.nanwatch("why", path, status=2).stderr)

    def test_a_format_that_is_not_read_is_named(self):
        self.write("exp/a.log", LOG)
        self.write("exp/b.log.lz4", b"\x04\x22\x4d\x18" + bytes(range(40)))
        self.assertIn("compressed with lz4", str(self.answer("why", "exp")["findings"]))

    def test_utf16_is_read_plain_compressed_and_from_a_pipe(self):
        for encoding in ("utf-16-le", "utf-16-be"):
            for mark in ("\ufeff", ""):
                with self.subTest(encoding=encoding, mark=mark):
                    wide = (mark + GOOD + BAD).encode(encoding)
                    self.assertEqual(self.gist(self.write("a.log", wide)), (50, 20, 0))
                    self.assertEqual(self.gist(self.write("a.gz", gzip.compress(wide))),
                                     (50, 20, 0))
                    piped = subprocess.run([NANWATCH, "why", "-"], input=wide, capture_output=True)
                    self.assertEqual(piped.returncode, 1, piped.stderr)
