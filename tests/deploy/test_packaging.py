"""The pinned versions and the Python version agree with the project's metadata."""

import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.deployments import DEPLOY, ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_every_requirement_is_pinned_without_a_url():
    lines = (DEPLOY / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    requirements = chain(
        PYPROJECT["build-system"]["requires"],
        PYPROJECT["project"]["dependencies"],
        *PYPROJECT["project"]["optional-dependencies"].values(),
        PYPROJECT["tool"]["uv"]["override-dependencies"],
    )
    for requirement in map(Requirement, requirements):
        if requirement.name != "adrwatch":
            pin = pins.get(canonicalize_name(requirement.name))
            assert pin and pin in requirement.specifier, f"{requirement}: run pin-dependencies"


def test_every_file_names_the_same_python_version():
    version = (ROOT / ".python-version").read_text().strip()
    assert PYPROJECT["project"]["requires-python"] == f">={version}"
    assert PYPROJECT["tool"]["mypy"]["python_version"] == version
    assert f"FROM python:{version}." in (DEPLOY / "Dockerfile").read_text()
    assert f"python{version} -m venv" in (ROOT / "docs/operations.md").read_text()
    assert f"Python {version}" in (ROOT / "README.md").read_text()
