"""Each deployment's own commands and settings, as plain processes. Only addresses are changed."""

import json
import math
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import psycopg
import pytest
import yaml

from support.deployments import (
    DEPLOY,
    Processes,
    get_mounts,
    load_dashboards,
    load_manifests,
    replace_paths,
)
from support.monitors import run_alertmanager, run_prometheus
from support.receivers import WebhookReceiver
from support.samples import FLAGGED, UNFLAGGED, encode_jsonl
from support.services import HOLD, FakeJetstream, FakeX
from support.system import wait_until

SERIOUS = f"{FLAGGED}, then I had a seizure and was hospitalized"
REVIEW = {"text": "It gave me terrible nausea and headaches.", "drug": "sertraline", "rating": 1}


def build_source_variables(name, server):
    """Return the environment variables that connect source `name` to `server`."""
    return {
        f"ADRWATCH_SOURCES__{name}__{key}".upper(): value for key, value in server.settings.items()
    }


@pytest.fixture
def jetstream():
    with FakeJetstream() as server:
        server.scripts = [[server.make_post(1, FLAGGED), HOLD]]
        yield server


@pytest.fixture(scope="module")
def stack(services, broker, postgres, directory):
    """The compose file, with an operator's additions: X, and an alert rule."""
    with ExitStack() as resources:
        bluesky, x, receiver = map(
            resources.enter_context, (FakeJetstream(), FakeX(), WebhookReceiver())
        )
        processes = Processes(directory)
        resources.callback(processes.close)
        texts = [FLAGGED, UNFLAGGED, SERIOUS] * 1_000
        stream_steps = [
            step
            for n, text in enumerate(texts)
            for step in (bluesky.make_post(n, f"{text} {n}"), 0.2)
        ]
        bluesky.scripts = [
            [b"{broken", *stream_steps, HOLD],
            stream_steps[:1],
        ]  # the second is the doctor's
        x.scripts = [[x.make_post(1, FLAGGED), HOLD]]
        alerts = {
            "channels": {"hook": receiver.build_webhook_settings()},
            "rules": {"all": {"channels": "hook"}},
        }
        test_variables = build_source_variables("bluesky", bluesky) | build_source_variables("x", x)
        test_variables["ADRWATCH_ALERTS"] = json.dumps(alerts)
        db = postgres.create_database()
        replacements = {
            "kafka:9092": broker.address,
            "postgresql://adrwatch@postgres:5432/adrwatch": db,
        }

        runners, daemons = {}, {}
        for name in ("migrate", "review", "worker", "collector"):
            service = services[name]
            runners[name] = processes.create_container(
                service["environment"] | test_variables, replacements | get_mounts(service)
            )
        runners["migrate"](*services["migrate"]["command"])
        for name, extra_arguments in {
            "review": [],
            "worker": [],
            "collector": ["--source", "x"],
        }.items():
            daemons[name] = runners[name].start(*services[name]["command"], *extra_arguments)
        for daemon in daemons.values():
            daemon.wait_until_ready()

        alertmanager = resources.enter_context(
            run_alertmanager(services["alertmanager"], directory)
        )
        addresses = {f"{name}:8321": f"127.0.0.1:{each.port}" for name, each in daemons.items()}
        addresses["alertmanager:9093"] = f"127.0.0.1:{alertmanager.base_url.port}"
        metrics = resources.enter_context(
            run_prometheus(services["prometheus"], directory, addresses)
        )
        wait_until(lambda: len(query_prometheus(metrics, "up == 1")) == 3, "Prometheus to scrape")
        runners["worker"]("ingest", "-", stdin=encode_jsonl([REVIEW]))
        yield SimpleNamespace(
            daemons=daemons, runners=runners, db=db, prometheus=metrics, alertmanager=alertmanager
        )


def query_prometheus(prometheus, query):
    """Return the finite values of `query`. An idle histogram gives NaN."""
    query = query.replace("$__rate_interval", "1m")
    response = prometheus.get("/api/v1/query", params={"query": query})
    assert response.is_success, response.text
    values = [float(series["value"][1]) for series in response.json()["data"]["result"]]
    return list(filter(math.isfinite, values))


def query_rows(connection, query):
    """Return the rows without a zero or null, because an empty aggregate also returns a row."""
    now = datetime.now(UTC)
    macros = {"$__timeFrom()": f"'{now - timedelta(days=30)}'", "$__timeTo()": f"'{now}'"}
    return [row for row in connection.execute(replace_paths(query, macros)) if all(row)]


def test_every_panel_query_returns_data(stack):
    provisioned = DEPLOY / "grafana/provisioning/datasources/adrwatch.yaml"
    sources = {each["uid"]: each for each in yaml.safe_load(provisioned.read_text())["datasources"]}
    reader = sources["adrwatch-counts"]["user"]
    empty_panels = {}
    for dashboard in load_dashboards().values():
        for panel in dashboard["panels"]:
            assert sources[panel["datasource"]["uid"]]["type"] == panel["datasource"]["type"]
            empty_panels |= {(panel["title"], each["refId"]): each for each in panel["targets"]}

    with psycopg.connect(stack.db, user=reader, autocommit=True) as counts:

        def check_panels():
            for name, target in list(empty_panels.items()):
                query = target.get("expr")
                if (
                    query_prometheus(stack.prometheus, query)
                    if query
                    else query_rows(counts, target["rawSql"])
                ):
                    del empty_panels[name]
            return not empty_panels

        with suppress(AssertionError):  # on a timeout, the assertion below names the panels
            wait_until(check_panels, "every panel")
    assert not empty_panels


def test_rules_reference_only_existing_metrics(stack):
    rules = (DEPLOY / "prometheus/rules.yml").read_text()
    for name in set(re.findall(r"adrwatch[_:][\w:]+", rules)):
        wait_until(lambda name=name: query_prometheus(stack.prometheus, name), name)
    groups = stack.prometheus.get("/api/v1/rules").json()["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}


def test_no_label_names_a_drug_and_scores_are_counted_by_kind(stack):
    wait_until(
        lambda: query_prometheus(stack.prometheus, 'adrwatch_score_count{kind="review"} >= 1'),
        "one",
    )
    series = stack.prometheus.get("/api/v1/series", params={"match[]": '{job="adrwatch"}'}).text
    assert "adrwatch_posts_total" in series and not re.search("sertraline|nausea|did:plc", series)


def test_a_dead_letter_reaches_alertmanager(stack):
    def list_firing_alerts():
        alerts = stack.alertmanager.get("/api/v2/alerts").json()
        return {alert["labels"]["alertname"] for alert in alerts}

    wait_until(lambda: "AdrwatchDeadLetters" in list_firing_alerts(), "the alert")


def test_findings_api_requires_the_token(stack, services):
    review = stack.daemons["review"]
    assert review.get("/api/v1/findings")[0] == 401
    assert stack.daemons["worker"].get("/login")[0] == 404
    token = services["review"]["environment"]["ADRWATCH_WEB__TOKENS__ADMIN"]
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=review.url, headers=headers, timeout=60, trust_env=False) as client:
        wait_until(lambda: "sertraline" in client.get("/api/v1/findings").text, "a finding")


def test_the_health_check_passes(stack, services):
    *_, script = services["worker"]["healthcheck"]["test"]
    script = script.replace("8321", str(stack.daemons["worker"].port))
    wait_until(lambda: subprocess.run([sys.executable, "-c", script]).returncode == 0, "health")


def test_doctor_passes(stack):
    arguments = ["doctor", "--source", "bluesky", "--source", "x", "--http", "127.0.0.1:0"]
    report = stack.runners["collector"](*arguments).stdout
    assert "adrwatch.posts.x keeps raw text for 24 hours" in report
    assert "bluesky is reachable" in report and "x is reachable" in report


def test_daemons_exit_0_and_log_only_json(stack, services):
    secrets = [
        services["review"]["environment"][name] for name in ("PGPASSWORD", "ADRWATCH_HASH_KEY")
    ]
    for daemon in stack.daemons.values():
        assert daemon.stop() == 0
        log = daemon.log.read_text()
        assert any(
            "Listening" in line["message"] for line in list(map(json.loads, log.splitlines()))
        )
        assert not any(word in log for word in ("sertraline", *secrets))


def test_kubernetes_pods_store_a_post(broker, postgres, jetstream, processes, tmp_path):
    manifests = load_manifests("base")
    [settings] = [each["data"] for (kind, _), each in manifests.items() if kind == "ConfigMap"]
    (tmp_path / "adrwatch.toml").write_text(settings["adrwatch.toml"])
    secret = {
        "ADRWATCH_BROKER": broker.address,
        "ADRWATCH_DB": postgres.create_database(),
        "ADRWATCH_WEB__TOKENS__ADMIN": "a token of ample length",
        "ADRWATCH_KAFKA__TOPIC": "kubernetes",
        "ADRWATCH_KAFKA__GROUP": "kubernetes",
        **build_source_variables("bluesky", jetstream),
    }

    def create_pod(kind, name):
        [container] = manifests[kind, f"adrwatch-{name}"]["spec"]["template"]["spec"]["containers"]
        environment = secret | {each["name"]: each["value"] for each in container["env"]}
        return processes.create_container(environment, {"/etc/adrwatch": tmp_path}), container

    runner, job = create_pod("Job", "migrate")
    runner(*job["args"])
    pods = [create_pod("Deployment", name) for name in ("collector", "worker")]
    daemons = [(runner.start(*container["args"]), container) for runner, container in pods]
    for daemon, container in daemons:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            path = container[probe]["httpGet"]["path"]
            wait_until(lambda d=daemon, path=path: d.get(path)[0] == 200, probe)
    wait_until(lambda: daemon.get_metric("adrwatch_posts_total", outcome="stored"), "the post")


def test_systemd_command_stores_a_post(jetstream, processes, tmp_path):
    replacements = {"/etc/adrwatch": tmp_path, "/var/lib/adrwatch": tmp_path}
    unit, settings = (
        replace_paths((DEPLOY / "systemd" / name).read_text(), replacements)
        for name in ("adrwatch.service", "adrwatch.toml")
    )
    (tmp_path / "adrwatch.toml").write_text(settings)
    _, *arguments = shlex.split(re.search("ExecStart=(.*)", unit)[1])
    daemon = (
        processes.create_container(build_source_variables("bluesky", jetstream), {})
        .start(*arguments)
        .wait_until_ready()
    )
    wait_until(lambda: daemon.get_metric("adrwatch_posts_total", outcome="stored"), "the post")
    assert daemon.stop() == 0
    assert (tmp_path / "adrwatch.db").exists()
