"""The shipped Prometheus and Grafana files, against a real Prometheus and a real daemon."""

import copy
import json
import re
import shutil
import subprocess
import urllib.parse

from stage import acting, harness, program

from made_runs import Served, fetch, icefall  # isort: skip; stage puts it on the path.

PROMETHEUS = harness.ROOT / "deploy/prometheus"
DASHBOARD = json.loads((harness.ROOT / "deploy/grafana/dashboards/nanwatch.json").read_text())
RUN = "speech model 7%"

# Megatron-LM's lines have every metric that the dashboard charts.
MEGATRON = ("{rank}:  iteration {step:8}/    1000 | consumed samples: {step:12} | "
            "elapsed time per iteration (ms): 100.0 | learning rate: 1.000E-04 | "
            "global batch size:     1 | lm loss: {loss} | loss scale: 1024.0 | grad norm: 1.500 | "
            "number of skipped iterations:   0 | number of nan iterations:   0 |\n")


def iterations(first, last, loss="2.500000E+00"):
    return "".join(MEGATRON.format(rank=rank, step=step, loss=loss)
                   for step in range(first, last + 1) for rank in range(2))


def targets():
    return [(panel["title"], target) for panel in DASHBOARD["panels"]
            for target in panel["targets"]]


def filled(text, instance):
    """With the dashboard's variables replaced, as Grafana does before it sends a query."""
    values = {"${run:percentencode}": urllib.parse.quote(RUN), "${instance}": instance,
              "$run": RUN, "$instance": instance, "$__rate_interval": "1m"}
    return re.sub(r"\$(\{.*?\}|\w+)", lambda variable: values[variable[0]], text)


class Files(acting.ActingTest):
    def promtool(self, *args, **options):
        done = subprocess.run([program("promtool"), *args], cwd=PROMETHEUS, text=True,
                              capture_output=True, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_promtool_accepts_the_configuration_and_the_rules_pass_their_tests(self):
        self.promtool("check", "config", "prometheus.yml")
        self.promtool("test", "rules", "alerts_test.yml")
        self.assertEqual(set(re.findall(r"alertname: (\w+)",
                                        (PROMETHEUS / "alerts_test.yml").read_text())),
                         set(re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())))

    def test_promtool_accepts_the_metrics_and_the_manual_lists_them(self):
        self.write("job.log", iterations(1, 5) + iterations(6, 6, "NAN"))
        self.write("epochs.log", icefall([0.5, "inf"]) + "srun: error: Node failure on n7\n")
        self.write("runs.toml", '[[runs]]\nname = "a \\"b\\" \\\\"\npaths = ["job.log"]\n'
                                '[[runs]]\nname = "c"\npaths = ["epochs.log"]\n'
                                '[[runs]]\nname = "waiting"\npaths = ["later.log"]\n')
        daemon = Served(self, "--config", "runs.toml")
        daemon.json("/api/v1/runs",
                    lambda answer: [run["records"] for run in answer["runs"]] == [12, 2, 0])
        metrics = daemon.get("/metrics")[2]
        self.promtool("check", "metrics", input=metrics)

        served = set(re.findall(r"^# TYPE nanwatch_(\w+)", metrics, re.MULTILINE))
        manual = (harness.ROOT / "docs/metrics.md").read_text()
        self.assertEqual(served - set(re.findall(r"`(\w+)`", manual)), set())
        rules = (PROMETHEUS / "alerts.yml").read_text()
        self.assertEqual(set(re.findall(r"nanwatch_(\w+)", rules)) - served, set())

    def test_the_dashboard_fits_grafanas_schema_and_a_broken_one_does_not(self):
        misspelt, mistyped = copy.deepcopy(DASHBOARD), copy.deepcopy(DASHBOARD)
        misspelt["panels"][0]["gridpos"] = misspelt["panels"][0].pop("gridPos")
        mistyped["schemaVersion"] = "39"
        done = subprocess.run([program("node"), harness.ROOT / "tests/e2e/check_dashboard.mjs"],
                              input="\n".join(map(json.dumps, [DASHBOARD, misspelt, mistyped])),
                              text=True, capture_output=True)
        self.assertEqual(done.returncode, 0, "has `npm ci` been run?\n" + done.stderr)
        shipped, *broken = map(json.loads, done.stdout.splitlines())
        self.assertEqual(shipped, [])
        self.assertEqual([bool(errors) for errors in broken], [True, True])


class Scraped(acting.ActingTest):
    def start_prometheus(self):
        """With the shipped files, but for quicker intervals and the token they mention."""
        shutil.copy(PROMETHEUS / "alerts.yml", self.dir)
        shipped = (PROMETHEUS / "prometheus.yml").read_text().replace("15s", "200ms")
        self.write("prometheus.yml",
                   re.sub(r"# (authorization|  credentials_file)", r"\1", shipped))
        (self.dir / "targets").mkdir()
        server = self.start(program("prometheus"), "--config.file=prometheus.yml",
                            "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
        self.until(lambda: "Server is ready" in server.said() or server.poll(), "Prometheus")
        self.api = "http://{}/api/v1/".format(
            re.search(r'msg="Listening on" address=(\S+)', server.said())[1])

    def ask(self, route, **query):
        status, _, body = fetch(self.api + route + "?" + urllib.parse.urlencode(query))
        self.assertEqual(status, 200, body)
        return json.loads(body)["data"]

    def values(self, expression):
        return [sample["value"][1] for sample in self.ask("query", query=expression)["result"]]

    def firing(self):
        return {alert["labels"]["alertname"] for alert in self.ask("alerts")["alerts"]
                if alert["state"] == "firing"}

    def check_variables(self, instance):
        found = {}
        for variable in DASHBOARD["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)",
                                             filled(variable["query"], instance)).groups()
                found[variable["name"]] = self.ask(f"label/{label}/values", **{"match[]": series})
        self.assertEqual(found, {"run": [RUN], "instance": [instance]})

    def check_trend(self, target, instance):
        def rows():
            answer = fetch(filled(target["url"], instance), {"Authorization": "Bearer sesame"})
            rows = json.loads(answer[2])[target["root_selector"]]
            return len(rows) == 200 and rows
        table = [[row[column["selector"]] for column in target["columns"]]
                 for row in self.until(rows, "the whole series")]
        self.assertEqual([row[0] for row in table], list(range(1, 201)))
        self.assertEqual((table[0], table[-1]), ([1, 2.5, 2.5, 2.5, 0], [200, None, None, None, 2]))

    def test_a_job_is_found_charted_and_alerted_on_and_its_end_resolves_nothing(self):
        self.write("token", "sesame\n")
        self.start_prometheus()
        self.write("job.log", iterations(1, 20))
        daemon = Served(self, "job.log", "--run", RUN, "--prometheus-sd", "targets",
                        "--token-file", "token")
        instance = urllib.parse.urlsplit(daemon.url).netloc
        word = filled(targets()[0][1]["expr"], instance)
        words = DASHBOARD["panels"][0]["fieldConfig"]["defaults"]["mappings"][0]["options"]

        def shown():
            return [words[value]["text"] for value in self.values(word)]

        self.until(lambda: shown() == ["HEALTHY"], "the first scrape")
        self.assertEqual((self.values("nanwatch_loss"), self.firing()), (["2.5"], set()))

        self.append("job.log", iterations(21, 21, "NAN") + iterations(22, 30))
        self.until(lambda: shown() == ["RECOVERED"], "a NaN between two scrapes")
        self.until(lambda: self.firing() == {"TrainingWentNonFinite"}, "its alert")

        self.append("job.log", iterations(31, 200, "NAN"))
        self.until(lambda: self.firing() == {"TrainingDiverged", "NoCheckpointToResumeFrom"},
                   "the alerts")
        self.assertEqual(
            (shown(), self.values("nanwatch_onset_step"), self.values("nanwatch_loss")),
            (["DIVERGED"], ["31"], ["NaN"]))
        self.check_variables(instance)
        for title, target in targets():
            with self.subTest(title, query=target["refId"]):
                if "expr" in target:
                    self.assertNotEqual(self.values(filled(target["expr"], instance)), [])
                else:
                    self.check_trend(target, instance)

        daemon.process.end()
        self.assertEqual(list((self.dir / "targets").iterdir()), [])
        self.until(lambda: self.firing() == {"TrainingDiverged"}, "the daemon's series to go stale")
        self.assertEqual(self.values("nanwatch_diverged"), [])
