"""Validates deploy/ with each tool's checker, and asserts the invariants that those omit."""

import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
import yaml

from adrwatch.config.kafka import KafkaSettings
from support.deployments import (
    CHECKERS,
    DEPLOY,
    ROOT,
    copy_deploy_directory,
    find_program,
    load_compose_services,
    load_dashboards,
    load_manifests,
    render_compose_config,
    run_checked,
    run_kustomize,
)

PROMETHEUS = DEPLOY / "prometheus"


def test_compose_has_no_default_secret_and_publishes_only_on_loopback(tmp_path):
    deploy = copy_deploy_directory(tmp_path)
    assert "run ./make-secrets" in render_compose_config(deploy).stderr
    services = load_compose_services(deploy)

    file = deploy / "compose/.env"
    generated_secrets = {line.partition("=")[2] for line in file.read_text().split()}
    used_secrets = {
        value
        for service in services.values()
        for name, value in service.get("environment", {}).items()
        if re.search("PASSWORD|TOKEN|KEY", name)
    }
    assert used_secrets == generated_secrets and len(generated_secrets) == 5
    assert file.stat().st_mode & 0o077 == 0
    assert subprocess.run(deploy / "compose/make-secrets", capture_output=True).returncode == 1

    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert all(re.search(r":v?\d+\.\d+", service["image"]) for service in services.values())
    assert services["worker"]["image"] == f"adrwatch:{version('adrwatch')}"


def test_image_includes_its_files_and_does_not_run_as_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    copied = {
        path for paths in re.findall(r"COPY (\w.*) \S+", dockerfile) for path in paths.split()
    }
    included_paths = re.findall(r"!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text())
    assert copied == set(included_paths) and all((ROOT / path).exists() for path in copied)
    assert re.search(r"^USER [1-9]\d*:", dockerfile.rpartition("\nFROM ")[2], re.MULTILINE)


@pytest.mark.parametrize("overlay", ["base", "gpu"])
def test_kubernetes_accepts_the_manifests(overlay, tmp_path):
    manifest_file = tmp_path / "built.yaml"
    manifest_file.write_text(run_kustomize(overlay))
    report = run_checked(sys.executable, "-m", "kubernetes_validate", "--strict", manifest_file)
    assert re.findall(r"schema for kind (\w+)", report) == ["ScaledObject"]  # which is KEDA's

    manifests = load_manifests(overlay)
    pods = {
        name: each["spec"].get("template")
        for (_, name), each in manifests.items()
        if "spec" in each
    }
    scaling = manifests["ScaledObject", "adrwatch-worker"]["spec"]
    assert scaling["maxReplicaCount"] == KafkaSettings().partitions
    assert scaling["triggers"][0]["metadata"]["consumerGroup"] == KafkaSettings().group
    assert pods["adrwatch-migrate"]["spec"]["securityContext"]["runAsNonRoot"]
    worker = manifests["Deployment", scaling["scaleTargetRef"]["name"]]["spec"]["template"]
    [container] = worker["spec"]["containers"]
    has_gpu = overlay == "gpu"
    assert container["image"] == f"adrwatch:{version('adrwatch')}" + "-cuda" * has_gpu
    assert ("nvidia.com/gpu" in container["resources"]["limits"]) == has_gpu


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "adrwatch.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/adrwatch/bin/adrwatch", sys.executable))
    command = [find_program("systemd-analyze"), "verify", unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and unit.name not in result.stderr, result.stderr


def test_prometheus_and_alertmanager_accept_their_files():
    run_checked(find_program("promtool"), "check", "config", PROMETHEUS / "prometheus.yml")
    run_checked(find_program("amtool"), "check-config", PROMETHEUS / "alertmanager.yml")


def test_prometheus_rules_pass_their_unit_tests():
    run_checked(find_program("promtool"), "test", "rules", PROMETHEUS / "rules.test.yml")


def test_each_alert_has_a_case_and_a_runbook_entry():
    groups = yaml.safe_load((PROMETHEUS / "rules.yml").read_text())["groups"]
    alerts = {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}
    tests = yaml.safe_load((PROMETHEUS / "rules.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"] if "exp_alerts" in case]
    entries = re.findall(r"### (Adrwatch\w+)", (ROOT / "docs/operations.md").read_text())
    assert set(alerts) == {case["alertname"] for case in cases} == set(entries)
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{name.lower()}"


def test_dashboards_match_the_grafana_schema(tmp_path):
    compiler = find_program("tsc")
    (tmp_path / "node_modules").symlink_to(CHECKERS / "node_modules")
    source = shutil.copy(ROOT / "tests/deploy/dashboard.ts", tmp_path)
    with open(source, "a") as file:
        for name, dashboard in load_dashboards().items():
            print(f"const {name}: Checked = {json.dumps(dashboard, indent=1)};", file=file)
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--lib", "es2020"]
    run_checked(compiler, *options, source, cwd=tmp_path)
