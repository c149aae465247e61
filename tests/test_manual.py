"""The manual's examples run, and its relative links resolve.

Every `toml` block must load as settings, and every `python` block must run. A shell command is run
if it needs only adrwatch, the files that its page creates, and a daemon's API. Of the rest, which
need a service or a file of the user's, each `adrwatch` call must still have real flags.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer

from adrwatch.cli import app
from adrwatch.config.settings import load_settings
from adrwatch.store.decisions import save_decision
from support.manual import (
    PAGES,
    extract_anchors,
    extract_blocks,
    extract_commands,
    extract_links,
    split_calls,
)
from support.processes import CommandRunner
from support.receivers import SECRET
from support.samples import FLAGGED, make_posts
from support.stores import PipelineHarness
from support.system import find_free_port, skip_missing

TOOLS = {"cat", "echo", "head", "printf", "$EDITOR"}
OFFLINE = {"dead-letters", "doctor", "export", "forget", "ingest", "migrate", "score", "signals"}
NEEDS_EXTERNAL_RESOURCE = re.compile(r"://|broker|enabled|accurate|--model|doctor .*--source")
FILE_NAME = re.compile(r"[\w./-]+\.[a-z]\w*")
API = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1):8321(?=/)")


def parametrize_pages(predicate):
    pages = [page for page in PAGES if predicate(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def extract_api_calls(page):
    return [each for each in extract_commands(page) if each.startswith("curl") and API.search(each)]


@parametrize_pages(extract_links)
def test_relative_links_resolve(page):
    broken = []
    for link in map(urlsplit, extract_links(page)):
        target = page.parent / link.path if link.path else page
        found = target.exists() and (not link.fragment or link.fragment in extract_anchors(target))
        if not (link.scheme or found):
            broken.append(link.geturl())
    assert not broken


@parametrize_pages(lambda page: extract_blocks(page, "toml"))
def test_settings_load(page, tmp_path, monkeypatch):
    for block in extract_blocks(page, "toml"):
        file = tmp_path / "adrwatch.toml"
        file.write_text(block.replace('"…"', f'"{SECRET}"'))
        with monkeypatch.context() as patch:
            for name in re.findall(r"ADRWATCH_\w+", block):  # a comment says to set it
                patch.setenv(name, "https://example.org" if name.endswith("URL") else SECRET + name)
            assert load_settings(file).model_fields_set


@parametrize_pages(extract_commands)
def test_commands_and_flags_exist(page):
    for words in (words for command in extract_commands(page) for words in split_calls(command)):
        while words and re.match(r"\w+=", words[0]):
            del words[0]
        if words and Path(words[0]).name == "adrwatch":
            command, arguments = typer.main.get_command(app), words[1:]
            while hasattr(command, "commands") and not arguments[0].startswith("-"):
                command = command.commands[arguments.pop(0)]
            command.make_parser(typer.Context(command)).parse_args(arguments)


def copy_database(path, output_directory):
    for file in (path, path.with_suffix(".hash-key")):
        shutil.copy(file, output_directory)


@pytest.fixture(scope="module")
def seeded_database(tmp_path_factory):
    """Flagged posts, a confirmed case, and dead letters that the real detector can read."""
    file = tmp_path_factory.mktemp("stocked") / "adrwatch.db"
    harness = PipelineHarness(f"sqlite:///{file}")
    harness.send_records({"text": f"{FLAGGED} since Monday", "posted_at": "2026-03-01"})
    [case] = harness.list_posts()
    save_decision(harness.store.database, bytes.fromhex(case.key), "confirmed", "ann")
    harness.send_records(
        *make_posts(6), *({"text": f"{FLAGGED}, like poison {n}"} for n in range(10))
    )
    harness.send_records(  # for the examples of `forget`
        {"text": f"{FLAGGED} today", "source": "bluesky", "author": "did:plc:example"},
        {"text": f"{FLAGGED} again", "source": "forum", "id": "1234"},
    )
    harness.store.database.close()
    return file


def run_program(program, directory, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    variables |= {"PATH": path, "EDITOR": "true", "ADRWATCH_HTTP": f"127.0.0.1:{find_free_port()}"}
    options = {"cwd": directory, "env": os.environ | variables, "stdin": subprocess.DEVNULL}
    result = subprocess.run(program, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, f"{program[-1]}\n{result.stdout}{result.stderr}"
    return result.stdout


def is_self_contained(command, directory):
    created_files = re.findall(r">\s*(\S+)", command)
    return not NEEDS_EXTERNAL_RESOURCE.search(command) and all(
        (program in TOOLS or (program == "adrwatch" and arguments[0] in OFFLINE))
        and all(
            name in created_files or (directory / name).exists()
            for name in filter(FILE_NAME.fullmatch, arguments)
        )
        for program, *arguments in split_calls(command)
    )


def has_runnable_example(page):
    runnable = (is_self_contained(command, Path(os.devnull)) for command in extract_commands(page))
    return any(runnable) or bool(extract_blocks(page, "python"))


def test_pages_keep_their_runnable_examples():
    """A page that drops out of `test_examples_run` must not go unnoticed."""
    expected = {"README.md", "guarantees.md", "operations.md", "review.md", "signals.md"}
    assert {page.name for page in PAGES if has_runnable_example(page)} >= expected


@parametrize_pages(has_runnable_example)
def test_examples_run(page, tmp_path, seeded_database):
    """The README starts from nothing. Elsewhere each command finds the same seeded database."""
    ran = []
    for command in extract_commands(page):
        if is_self_contained(command, tmp_path):
            if page.name != "README.md":
                copy_database(seeded_database, tmp_path)
            run_program(["bash", "-eo", "pipefail", "-c", command], tmp_path)
            ran.append(command)
    for block in extract_blocks(page, "python"):
        run_program([sys.executable, "-c", block], tmp_path)
        ran.append(block)
    assert ran
    assert page.name != "README.md" or any("adrwatch score" in command for command in ran)


@parametrize_pages(extract_api_calls)
def test_requests_succeed(page, tmp_path, seeded_database):
    if not shutil.which("curl"):
        skip_missing("curl is not installed")
    copy_database(seeded_database, tmp_path)
    daemon = CommandRunner(tmp_path).start("run")
    try:
        key = json.loads(daemon.wait_until_ready().get("/api/v1/findings")[1])["findings"][0]["key"]
        for command in extract_api_calls(page):
            strict = command.replace("curl", "curl --fail-with-body --noproxy '*'", 1)
            run_program(
                ["bash", "-o", "pipefail", "-c", API.sub(daemon.url, strict)], tmp_path, KEY=key
            )
    finally:
        daemon.kill()
