"""Each way to install answers `why` and runs `watch`, away from the checkout and without root.

The packages run in a root folder that holds glibc and only what they declare. Making it needs root.
"""

import contextlib
import http.server
import json
import os
import pathlib
import re
import shutil
import ssl
import stat
import subprocess
import sys
import tempfile
import threading

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "cli"))

import checkpoint_files  # noqa: E402
import harness  # noqa: E402

BUILD = pathlib.Path(harness.NANWATCH).resolve().parent
NOBODY = 65534
ANY_PORT = ("--listen", "127.0.0.1:0")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def with_dependencies(depends):
    """The installed Debian packages that a Depends field leads to."""
    listing = output_of("dpkg-query", "-W", "-f", "${Package} ${Provides}\n")
    providers = {name: line.split()[0] for line in listing.splitlines()
                 for name in re.findall(r"[a-z][a-z0-9.+-]+", re.sub(r"\(.*?\)", "", line))}
    providers.update((line.split()[0],) * 2 for line in listing.splitlines())
    found, fields = set(), [depends]
    while fields:
        wanted = re.findall(r"(?:^|,) *([a-z0-9.+-]+)", fields.pop())
        for name in {providers[name] for name in wanted} - found:
            found.add(name)
            fields.append(output_of("dpkg-query", "-W", "-f", "${Depends}", name))
    return found


class Installed:
    """What every installation must do. A subclass sets `prefix`, and `root` if it has its own."""

    root = pathlib.Path("/")

    @classmethod
    def scratch(cls):
        folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        return folder

    @classmethod
    def package(cls, generator, pattern):
        folder = cls.scratch()
        output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
        (package,) = folder.glob(pattern)
        return package

    @classmethod
    def make_root(cls, packages):
        """Only the packages' shared libraries: no shell, and no /etc."""
        cls.root = cls.scratch()
        for name in output_of("dpkg-query", "-L", *packages).splitlines():
            if re.fullmatch(r"(/usr)?/lib(64|/[^/]+-gnu)?/[^/]+\.so[.\w]*", name):
                (cls.root / name[1:]).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(name, cls.root / name[1:])
        for name in ("dev", "proc", "tmp"):
            (cls.root / name).mkdir()
        (cls.root / "tmp").chmod(0o1777)
        for name in ("null", "urandom"):
            os.mknod(cls.root / "dev" / name, stat.S_IFCHR, os.stat(f"/dev/{name}").st_rdev)
            (cls.root / "dev" / name).chmod(0o666)

    def setUp(self):
        self.dir = pathlib.Path(self.enterContext(
            tempfile.TemporaryDirectory(dir=self.root / "tmp")))
        os.chown(self.dir, NOBODY, NOBODY)
        self.data = self.prefix / "share" / "nanwatch"

    def inside(self, path):
        return pathlib.Path("/") / path.relative_to(self.root)

    @contextlib.contextmanager
    def started(self, *args, program=None, **env):
        with subprocess.Popen(
                [shutil.which("unshare"), "--mount-proc", f"--root={self.root}",
                 f"--wd={self.inside(self.dir)}", f"--setuid={NOBODY}", f"--setgid={NOBODY}",
                 self.inside(program or self.prefix / "bin" / "nanwatch"), *args],
                env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def diverged_sample(self):
        return self.data / "sample_logs" / "icefall" / "diverged"

    def test_why_answers(self):
        with self.started("why", self.inside(self.diverged_sample()), "--json") as why:
            answer = json.load(why.stdout)
            self.assertEqual(why.wait(), 1)
        self.assertEqual((answer["status"], answer["onset"]["step"]), ("diverged", 900))

    def test_watch_catches_it_and_scans_in_a_second_process(self):
        weights = checkpoint_files.torch_zip({"w": checkpoint_files.Tensor([1.0])})
        self.write("exp/epoch-1.pt", weights)
        with self.started("watch", "exp", "--json", "--poll", "0.1", *ANY_PORT) as watch:
            watchdog = threading.Timer(120, watch.kill)
            watchdog.start()
            self.addCleanup(watchdog.cancel)
            shutil.copytree(self.diverged_sample(), self.dir / "exp", dirs_exist_ok=True)
            answer = next(each for each in map(json.loads, watch.stdout) if each["resume_from"])
            watch.terminate()
            watch.communicate()
        self.assertEqual(watch.returncode, 0)
        self.assertEqual((answer["status"], answer["resume_from"]), ("diverged", "exp/epoch-1.pt"))
        self.assertEqual((self.dir / "nanwatch.db").stat().st_uid, NOBODY)

    def test_the_manual_the_examples_and_completion_come_with_it(self):
        for name in ("LICENSE", "NOTICES.md", "docs/install.md", "parsers/icefall.toml",
                     "rules/default.toml", "deploy/prometheus/alerts.yml"):
            self.assertEqual((self.data / name).read_bytes(), (harness.ROOT / name).read_bytes())
        with self.started("completion", "bash") as completion:
            self.assertEqual(
                (self.prefix / "share/bash-completion/completions/nanwatch").read_text(),
                completion.stdout.read())


class DebTest(Installed, harness.ProgramTest):
    @classmethod
    def setUpClass(cls):
        deb = cls.package("DEB", "*.deb")
        cls.make_root(with_dependencies(output_of("dpkg-deb", "--field", deb, "Depends")))
        output_of("dpkg-deb", "--extract", deb, cls.root)
        cls.prefix = cls.root / "usr"

    def test_it_has_the_licences_of_what_is_compiled_in(self):
        self.assertIn("Boost Software License",
                      (self.data / "licences" / "libboost1.81-dev.txt").read_text())


class TarballTest(Installed, harness.ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.make_root(["libc6"])
        output_of("tar", "-xf", cls.package("TGZ", "*.tar.gz"), "-C", cls.root)
        (unpacked,) = cls.root.glob("nanwatch-*")
        cls.prefix = unpacked.rename(cls.root / "moved elsewhere")

    def test_a_link_to_it_starts_whatever_libraries_a_module_has_put_first(self):
        for library in (self.prefix / "lib" / "nanwatch").iterdir():
            self.write(f"module/{library.name}", "not a library")
        link = self.dir / "nanwatch"
        link.symlink_to(self.inside(self.prefix / "bin" / "nanwatch"))
        with self.started("--version", program=link,
                          LD_LIBRARY_PATH=self.inside(self.dir / "module")) as version:
            self.assertRegex(version.stdout.read(), r"^nanwatch \d")

    def test_it_has_the_licences_of_what_is_bundled(self):
        licences = self.data / "licences"
        self.assertRegex((licences / "SOURCES").read_text(), r"libcurl4 +Debian source curl \d")
        self.assertIn("Daniel Stenberg", (licences / "libcurl4.txt").read_text())
        self.assertTrue((licences / "common-licenses" / "LGPL-3").is_file())

    def test_https_trusts_the_certificates_of_a_red_hat_host(self):
        bundle = self.root / "etc/pki/tls/certs/ca-bundle.crt"
        bundle.parent.mkdir(parents=True)
        output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.dir / "key",
                  "-out", bundle)
        alerts = []

        class Hook(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                alerts.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response_only(204)
                self.end_headers()

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(bundle, self.dir / "key")
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Hook))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        url = f"https://127.0.0.1:{server.server_port}/"
        with self.started("check", "--send-test", "--webhook", url) as check:
            self.assertIn("took the test alert", check.stdout.read())
        self.assertEqual(len(alerts), 1)


class GitUrlTest(Installed, harness.ProgramTest):
    """This sees only what is committed."""

    @classmethod
    def setUpClass(cls):
        cls.prefix = cls.scratch()
        with tempfile.TemporaryDirectory() as clone:
            output_of("git", "clone", "--depth=1", harness.ROOT.as_uri(), clone)
            # With the flags of CI's own build, every object comes from the compiler cache.
            output_of("./dev", "build", "-DNANWATCH_WERROR=ON", cwd=clone)
            output_of("cmake", "--install", "build", "--prefix", cls.prefix, cwd=clone)


class DemoTest(harness.ProgramTest):
    def test_the_demo_shows_an_incident_and_then_the_answer(self):
        watching, answer = output_of(harness.ROOT / "dev", "demo").split("$ nanwatch why")
        self.assertIn("epoch 2, batch 900", watching)
        self.assertIn("DIVERGED  icefall, 8 ranks", answer)
