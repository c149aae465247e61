"""`adrwatch doctor`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import typer

from adrwatch.cli import options
from adrwatch.core.errors import UsageError
from adrwatch.doctor.result import CheckResult
from adrwatch_models.errors import ModelError
lazy from adrwatch.doctor.checks import (
    check_alerts,
    check_broker,
    check_database,
    check_http,
    check_models,
    check_sources,
)
lazy from adrwatch.doctor.dependencies import check_dependencies

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def run_doctor(
    source: options.SourceNames = None,
    config: options.Config = None,
    db: options.Db = None,
    broker: options.Broker = None,
    http: options.Http = None,
    model: options.Model = None,
    watchlist: options.Watchlist = None,
) -> None:
    """Check the settings, libraries, database, broker, models and sources, and print remediations.

    It changes nothing, sends no alert, and reads no post that X charges for. The exit status is 1
    if a check fails.
    """
    failed = False
    overrides = {"db": db, "broker": broker, "http": http, "model": model, "watchlist": watchlist}
    for check_name, (level, text, remediation) in _run_checks(config, overrides, source or []):
        failed |= level == "fail"
        lines = [*text.splitlines(), *remediation.splitlines()]
        typer.secho(f"{level:6}", fg=_COLOURS[level], nl=False)
        typer.echo(f"{check_name:10}" + f"\n{'':16}".join(lines))
    raise typer.Exit(int(failed))


def _run_checks(
    config: Path | None, overrides: dict[str, Any], source_names: list[str]
) -> Iterator[tuple[str, CheckResult]]:
    try:
        settings = options.configure_command(config, **overrides)
    except UsageError as error:
        yield "settings", CheckResult("fail", str(error), "The other checks need valid settings.")
        return
    names = ", ".join(sorted(settings.model_fields_set))
    yield (
        "settings",
        CheckResult("ok", f"Set: {names}." if names else "All are at their defaults."),
    )

    dependency_results = list(check_dependencies(settings))
    yield from (("libraries", result) for result in dependency_results)
    if any(result.level == "fail" for result in dependency_results):
        return  # the other checks import these libraries

    checks: dict[str, Callable[..., Iterator[CheckResult]]] = {
        "database": check_database,
        "broker": check_broker,
        "models": check_models,
        "sources": partial(check_sources, source_names=source_names),
        "alerts": check_alerts,
        "http": check_http,
    }
    for check_name, check in checks.items():
        try:
            yield from ((check_name, result) for result in check(settings))
        except (UsageError, ModelError) as error:  # their messages include the remediation
            yield check_name, CheckResult("fail", str(error))
