"""--config: many runs, folder patterns and the daemon's settings."""

import fake_trainer
from acting import ANY_PORT, ActingTest
from harness import NANWATCH, ROOT

HEALTHY = fake_trainer.start() + fake_trainer.batches(0, 20)


class ConfigTest(ActingTest):
    def test_one_daemon_watches_named_runs_and_every_folder_that_appears(self):
        receiver = self.receiver()
        self.write("etc/url", receiver.url)
        self.write("etc/nanwatch.toml", '\ufeff' + '''
            webhook = "@url"
            db = "state.db"
            [[runs]]
            name = "big"
            paths = ["../big.log"]
            [[runs]]
            folders = "../sweep/*"
            paths = ["log"]
        '''.replace("\n", "\r\n"))
        self.write("big.log", HEALTHY)
        self.write("sweep/lr1/log/train.log", HEALTHY)
        daemon = self.start(NANWATCH, "watch", "--config", "etc/nanwatch.toml", *ANY_PORT)
        self.read_up_to(daemon, 40, "big")
        self.read_up_to(daemon, 40, "lr1")
        self.write("sweep/lr2/log/train.log", HEALTHY)
        self.read_up_to(daemon, 40, "lr2")
        self.diverge(log="sweep/lr2/log/train.log")
        self.assertEqual(self.until(receiver.accepted)[0]["run"], "lr2")
        self.assertEqual(self.read_up_to(daemon, 40, "lr1")["status"], "healthy")
        self.assertTrue((self.dir / "etc/state.db").exists())

    def test_a_flag_wins_over_the_file_and_the_file_over_the_environment(self):
        flag, file, variable = self.receiver(), self.receiver(), self.receiver()
        self.write("c.toml", f'webhook = "{file.url}"\nhook = "touch"\nhook_arg = ["ran"]\n')
        self.env["NANWATCH_WEBHOOK"] = variable.url
        self.nanwatch("check", "--config", "c.toml", "--send-test", "--webhook", flag.url, status=0)
        self.nanwatch("check", "--config", "c.toml", "--send-test", status=0)
        self.assertEqual([len(one.posts) for one in (flag, file, variable)], [1, 1, 0])
        self.assertTrue((self.dir / "ran").exists())

    def test_a_flag_wins_also_when_it_is_given_its_default(self):
        self.write("c.toml", 'spool_dir = "from-file"\njson = true\nlisten = "off"\n')
        self.write("out", HEALTHY)
        done = self.nanwatch("run", "--config", "c.toml", "--spool-dir", ".nanwatch",
                             "--json=false", "--", "cat", "out", status=0)
        self.assertIn("HEALTHY", done.stderr)
        self.assertTrue((self.dir / ".nanwatch").exists())
        self.assertFalse((self.dir / "from-file").exists())
        self.write("c.toml", 'rules = "absent"\n'
                             '[[runs]]\nname = "a"\npaths = "out"\nformat = "absent"\n')
        for command in (["why"], ["series"], ["report", "-o", "-"]):
            with self.subTest(command):
                argv = [*command, "--config", "c.toml", "--run", "a"]
                self.nanwatch(*argv, status=2)
                self.nanwatch(*argv, "--rules", "", "--format", "", status=0)

    def test_run_takes_its_settings_from_the_file(self):
        receiver = self.receiver()
        self.write("c.toml", f'webhook = ["{receiver.url}"]\nlisten = "127.0.0.1:0"\n')
        self.write("out", HEALTHY + fake_trainer.batches(20, 30, bad=True))
        self.nanwatch("run", "--config", "c.toml", "--", "cat", "out")
        self.assertEqual(len(receiver.updates("opened")), 1)

    def test_a_mistake_names_the_file_the_line_and_the_fix(self):
        run = '[[runs]]\nname = "a"\npaths = "a.log"\n'
        for text, cause in [('\nwebhok = "x"', "c.toml:2: unknown key 'webhok'"),
                            ('job = "7"', "c.toml:1: unknown key 'job'"),
                            ('on_diverge = "halt"', "c.toml:1: 'on_diverge' cannot be"),
                            ('max_requeues = "3"', "c.toml:1: 'max_requeues' must be a whole"),
                            ('slack = "sesame"', "c.toml:1: not an http"),
                            ('[runs]\nname = "a"', "[[runs]]"),
                            ('[[runs]]\nname = "a"', "c.toml:1: a run needs 'paths' or 'folders'"),
                            (run + run, "c.toml:5: two runs are named 'a'"),
                            (run + 'folders = "*"', "c.toml:2: each folder names its own run"),
                            (run + 'path = "b"', "c.toml:4: unknown key 'path'"),
                            (run + 'rules = "absent.toml"', "absent.toml")]:
            self.write("c.toml", text)
            for command in ("check", "watch"):
                with self.subTest(text=text, command=command):
                    said = self.nanwatch(command, "--config", "c.toml", status=2).stderr
                    self.assertIn(cause, said)
                    self.assertNotIn("sesame", said)

    def test_the_shipped_example_is_valid(self):
        done = self.nanwatch("check", "--config", ROOT / "deploy/nanwatch.toml", status=0)
        self.assertIn("1 run, 1 folder pattern", done.stdout)
