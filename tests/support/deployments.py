"""The files in deploy/, as their own tools read them, and their commands as plain processes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

from support.processes import CommandRunner
from support.system import skip_missing

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
CHECKERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "adrwatch/checkers"


def find_program(*names):
    """The first of these names that is installed."""
    folders = [CHECKERS / "bin", CHECKERS / "node_modules/.bin", *os.get_exec_path()]
    path = os.pathsep.join(map(str, folders))
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or skip_missing(f"{names[0]} is not installed; .ci/run shows how")


def run_checked(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_deploy_directory(directory):
    """Without the secrets of whoever runs the tests."""
    return shutil.copytree(DEPLOY, directory / "deploy", ignore=shutil.ignore_patterns("*.env"))


def render_compose_config(deploy):
    command = [find_program("docker-compose"), "config", "--format=json"]
    return subprocess.run(command, cwd=deploy / "compose", env={}, capture_output=True, text=True)


def load_compose_services(deploy):
    run_checked(deploy / "compose/make-secrets")
    done = render_compose_config(deploy)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def run_kustomize(overlay):
    return run_checked(find_program("kustomize"), "build", DEPLOY / "kubernetes" / overlay)


def load_manifests(overlay):
    documents = yaml.safe_load_all(run_kustomize(overlay))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def load_dashboards():
    paths = sorted((DEPLOY / "grafana/dashboards").glob("*.json"))
    return {path.stem: json.loads(path.read_text()) for path in paths}


def replace_paths(text, replacements):
    for there, here in replacements.items():
        text = text.replace(there, str(here))
    return text


def get_mounts(service):
    """Where a compose service's bound folders lie on this machine."""
    return {each["target"]: each["source"] for each in service["volumes"] if each["type"] == "bind"}


class Processes:
    """Gives each container a folder and an environment, and ends what they started."""

    def __init__(self, directory):
        self._directory = directory
        self._runners = []

    def create_container(self, environment, replacements):
        runner = CommandRunner(self._directory / f"container-{len(self._runners)}")
        runner.directory.mkdir()
        runner.env = {
            name: replace_paths(value, replacements) for name, value in environment.items()
        }
        self._runners.append(runner)
        return runner

    def close(self):
        for runner in self._runners:
            for daemon in runner.daemons:
                daemon.kill()
