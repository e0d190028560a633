"""The alerts and the dashboard."""

import json
import math
import re
import shutil
import urllib.parse
import urllib.request

import pytest
import yaml
from harness import ROOT, wait_for
from support import DEPLOY, Server, run

RULES = DEPLOY / "prometheus/rules.yml"
RULE_TESTS = sorted((DEPLOY / "prometheus/tests").iterdir())
ALERTS = [
    rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
]
DASHBOARD = json.loads((DEPLOY / "prometheus/dashboard.json").read_text())


def test_promtool_sees_every_alert_fire():
    run("promtool", "test", "rules", *RULE_TESTS)
    fired = {
        case["alertname"]
        for file in RULE_TESTS
        for test in yaml.safe_load(file.read_text())["tests"]
        for case in test["alert_rule_test"]
        if case.get("exp_alerts")
    }
    assert fired == {alert["alert"] for alert in ALERTS}


def test_every_alert_is_documented_and_its_runbook_exists():
    for alert in ALERTS:
        page, anchor = alert["annotations"]["runbook_url"].split("#")
        headings = re.findall(r"^#+ (.*)", (ROOT / page).read_text(), re.MULTILINE)
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
        assert f"`{alert['alert']}`" in (ROOT / "docs/monitoring.md").read_text()


def test_the_operator_has_the_same_rules():
    copy = DEPLOY / "k8s/overlays/prometheus-operator/rules.yaml"
    assert copy.read_text() == run(ROOT / "scripts/operator-rules")


def ask(path, parameters):
    url = f"http://127.0.0.1:9090/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)["data"]


def filled(expression):
    """As Grafana sends it, with each variable at its default."""
    values = {"$job": "leafsign", "$namespace": ".*", "$key": ".*", "$__rate_interval": "1m"}
    return re.sub(r"\$\w+", lambda variable: values[variable[0]], expression)


def numbers(expression):
    series = ask("query", {"query": filled(expression)})["result"]
    return [value for one in series if math.isfinite(value := float(one["value"][1]))]


@pytest.fixture
def prometheus(tmp_path):
    """With the Compose file's config, but quicker."""
    config = (DEPLOY / "docker/prometheus.yml").read_text()
    file = tmp_path / "prometheus.yml"
    file.write_text(config.replace("15s", "500ms").replace("leafsign:", "127.0.0.1:"))
    shutil.copy(RULES, tmp_path)
    flags = [f"--config.file={file}", f"--storage.tsdb.path={tmp_path}/data"]
    with Server("prometheus", *flags, "--web.listen-address=127.0.0.1:9090") as server:
        server.await_(lambda: "Server is ready" in server.log())
        yield


def test_prometheus_answers_every_query_about_a_real_daemon(site, prometheus):
    site.daemon("init")
    site.start("--metrics-listen", "127.0.0.1:9464").create()
    site.cli("key", "rotate", "k")
    # A rate sees only what happens between two scrapes.
    site.cli("sign", "--key", "k", "--key-version", "1", site.write("file"))
    wait_for(lambda: sorted(numbers("leafsign_signatures_total")) == [0, 1])
    site.leaf()
    wait_for(lambda: numbers("leafsign_signatures_total") == [1, 1])
    for _ in range(67):
        site.leaf()
    remaining, exhaustion = DASHBOARD["panels"][:2]
    assert (remaining["title"], exhaustion["title"]) == (
        "Signatures remaining",
        "Time to exhaustion",
    )
    wait_for(lambda: numbers(remaining["targets"][0]["expr"]) == [700])
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            wait_for(lambda target=target: numbers(target["expr"]))

    variables = {v["name"]: v["query"] for v in DASHBOARD["templating"]["list"][1:]}
    for name, expected in {"job": ["leafsign"], "namespace": [], "key": ["k"]}.items():
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variables[name]).groups()
        assert ask(f"label/{label}/values", {"match[]": filled(selector)}) == expected

    # promtool is given made-up series, so it cannot tell whether the daemon has these.
    for metric in set(re.findall(r"(?<![:\w])leafsign_\w+", RULES.read_text())):
        assert numbers(metric), metric
    site.stop()
    shutil.rmtree(site.witness)
    site.start("--metrics-listen", "127.0.0.1:9464")
    wait_for(lambda: numbers('ALERTS{alertname="LeafsignKeyLocked",alertstate="firing"}'))
