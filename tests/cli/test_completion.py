"""Presses Tab in a real interactive bash, and reads --help."""

import os
import pty
import re
import select
import subprocess

import harness


class CompletionTest(harness.ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("home/script", self.nanwatch("completion", "bash", status=0).stdout)
        self.write("work/logs one/train.log", "")
        self.write("work/local.toml", "")
        # Ctrl-T prints the line as it stands, and clears it.
        self.write("home/rc", r"""source ~/script
            bind -x '"\C-t": printf "<<%s>>\n" "$READLINE_LINE"; READLINE_LINE='
            PS1='ready> '""")
        self.terminal, far_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        home = self.dir / "home"
        env = {"HOME": home, "PATH": os.defpath, "TERM": "dumb", "INPUTRC": os.devnull}
        bash = subprocess.Popen(["bash", "--rcfile", home / "rc", "-i"], cwd=self.dir / "work",
                                env=env, stdin=far_end, stdout=far_end, stderr=far_end,
                                start_new_session=True)
        os.close(far_end)
        self.addCleanup(bash.wait)
        self.addCleanup(bash.kill)
        self.screen = ""
        self.wait_for("ready> ")

    def wait_for(self, pattern):
        def shown():
            if select.select([self.terminal], [], [], 0.05)[0]:
                self.screen += os.read(self.terminal, 65536).decode()
            return re.search(pattern, self.screen, re.DOTALL)

        match = self.until(shown, pattern)
        self.screen = self.screen[match.end():]
        return match

    def completed(self, typed, keys="\t"):
        os.write(self.terminal, f"nanwatch {typed}{keys}\x14".encode())
        return self.wait_for("<<nanwatch (.*?)>>.*ready> ")[1].rstrip()

    def offered(self, typed):
        """Alt-* inserts every completion."""
        return set(self.completed(typed, "\x1b*").split()) - set(typed.split())

    def test_tab_completes_each_kind_of_word(self):
        for typed, expected in {
            "resu": "resume-from",
            "--vers": "--version",
            "why --js": "why --json",
            "why --format icef": "why --format icefall",
            "why --format=icef": "why --format=icefall",
            "scan --device cu": "scan --device cuda",
            "completion ": "completion bash",
            "why log": r"why logs\ one/",
            r"why --json logs\ one/t": r"why --json logs\ one/train.log",
            "why --rules loc": "why --rules local.toml",
            "why --rules=loc": "why --rules=local.toml",
            "why --parsers lo": r"why --parsers logs\ one/",
            "why -- loc": "why -- local.toml",
            "watch --scan-launcher sha256s": "watch --scan-launcher sha256sum",
        }.items():
            with self.subTest(typed):
                self.assertEqual(self.completed(typed), expected)

    def test_nothing_is_offered_where_no_file_belongs(self):
        for typed in ("why --run loc", "why --format launch", "loc", "nonsense loc"):
            with self.subTest(typed):
                self.assertEqual(self.completed(typed), typed)

    def test_it_offers_what_help_lists_and_nothing_hidden(self):
        commands = self.offered("")
        listing = self.nanwatch("--help", status=0).stdout
        self.assertEqual(commands, set(re.findall(r"^  ([a-z][a-z-]+)  ", listing, re.MULTILINE)))
        self.assertLessEqual({"why", "watch", "scan"}, commands)
        for command in commands:
            with self.subTest(command):
                text = self.nanwatch(command, "--help", status=0).stdout
                options, _, examples = text.partition("Examples:")
                self.assertIn(f"nanwatch {command}", examples)
                flags = re.findall(r"^ {2,10}(?:-\w, *)?(--[a-z-]+)", options, re.MULTILINE)
                self.assertEqual(self.offered(f"{command} --"), set(flags))


class VersionTest(harness.ProgramTest):
    def test_the_version_is_the_project_s(self):
        project = (harness.ROOT / "CMakeLists.txt").read_text()
        version = re.search(r"nanwatch VERSION (\S+)", project)[1]
        self.assertEqual(self.nanwatch("--version", status=0).stdout, f"nanwatch {version}\n")

    def test_another_shell_is_refused(self):
        self.assertIn("bash", self.nanwatch("completion", "fish", status=2).stderr)
