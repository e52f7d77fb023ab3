"""The check of which folder may include which."""

import subprocess
import sys

from harness import ROOT, ProgramTest


class LayersTest(ProgramTest):
    def check(self):
        done = subprocess.run([sys.executable, "-B", ROOT / ".ci" / "layers.py"], cwd=self.dir,
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, int(bool(done.stdout)), done.stderr)
        return done.stdout

    def test_an_include_may_only_reach_down(self):
        for file, header, allowed in (
                ("store/a.h", '"tail/b.h"', True), ("tail/a.h", '"store/b.h"', False),
                ("tail/a.h", "<store/b.h>", False), ("tail/a.h", '"../store/b.h"', False),
                ("tail/a.cc", '"model/b.h"', False), ("checkpoint/count/a.cu", '"tail/b.h"', False),
                ("detect/a.h", '"decode/b.h"', False), ("detect/a.h", '"record/b.h"', True),
                ("record/a.h", "<re2/re2.h>", False), ("decode/a.h", "<re2/re2.h>", True),
                ("detect/rules/a.h", '"detect/summary/b.h"', False),
                ("detect/summary/a.h", '"detect/rules/b.h"', True)):
            with self.subTest(file=file, header=header):
                path = self.write("src/" + file, f"#pragma once\n#include {header}\n")
                said = self.check()
                path.unlink()
                self.assertEqual(said.partition(" ")[0], "" if allowed else f"src/{file}:2:")

    def test_a_folder_must_be_in_the_table(self):
        self.write("src/misc/a.h", "")
        self.write("src/detect/misc/a.h", "")
        self.assertEqual(self.check().count("not in the table"), 2)

    def test_a_directory_holds_at_most_36_files(self):
        for index in range(36):
            self.write(f"src/util/{index}.h", "")
        self.assertEqual(self.check(), "")
        self.write("src/util/one_more.h", "")
        self.assertIn("src/util: 37 files", self.check())
