"""`adrwatch signals` and `adrwatch assess`."""

import sys
from contextlib import closing
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal
lazy import getpass

import typer

from adrwatch.cli import options
from adrwatch.core.errors import UsageError
lazy from adrwatch.signals import formatting
lazy from adrwatch.signals.rollup import Rollup
lazy from adrwatch.signals.snapshot import SignalSnapshot
lazy from adrwatch.store.migrate import open_database
lazy from adrwatch.store.reports import Scope
lazy from adrwatch_models.lexicon import Lexicon

TABLE_ROW_COUNT = 40


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


def create_day_option(help: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


def build_scope(since: datetime | None, until: datetime | None, sources: list[str] | None) -> Scope:
    return Scope(
        since.date() if since else None, until.date() if until else None, (*(sources or ()),)
    )


Status = Literal["new", "under_review", "validated", "refuted"]
Sources = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Count this source. Repeat for more.")
]
ByClass = Annotated[bool, typer.Option("--by-class", help="Count drugs under their classes.")]
ByGroup = Annotated[bool, typer.Option("--by-group", help="Count terms under their groups.")]


def print_signals(
    config: options.Config = None,
    db: options.Db = None,
    since: Annotated[
        datetime | None, create_day_option("Count posts from this day, in UTC.")
    ] = None,
    until: Annotated[
        datetime | None, create_day_option("Count posts up to and including this day.")
    ] = None,
    source: Sources = None,
    by_class: ByClass = False,
    by_group: ByGroup = False,
    drug: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show this ingredient, brand or class.")
    ] = None,
    reaction: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show this term or group.")
    ] = None,
    status: Annotated[Status | None, typer.Option(help="Show pairs with this assessment.")] = None,
    only_signals: Annotated[
        bool, typer.Option("--only-signals", help="Show only signals that are not refuted.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, help=f"Maximum row count.  [default: {TABLE_ROW_COUNT} in a table, else all]"
        ),
    ] = None,
    format: Annotated[Format, typer.Option(help="The output format.")] = Format.TABLE,
) -> None:
    """Print drug-reaction pairs with their counts, PRR, ROR and IC.

    Signals come first. Reposts, copied texts and one author's repeats count once, and rejected
    posts do not count. A signal prioritizes review; it is not evidence of causation.
    """
    settings = options.configure_command(config, db=db)
    scope = build_scope(since, until, source)
    lexicon = Lexicon(settings.detector_options)
    with closing(open_database(settings.db, create=False)) as database:
        snapshot = SignalSnapshot(database, lexicon, scope, Rollup(by_class, by_group))
    pairs = snapshot.select_pairs(drug, reaction, not only_signals, status)
    limit = limit or (TABLE_ROW_COUNT if format is Format.TABLE else len(pairs))
    formatters = {
        Format.TABLE: formatting.format_table,
        Format.JSONL: formatting.format_jsonl,
        Format.CSV: formatting.format_csv,
    }
    sys.stdout.buffer.writelines(formatters[format](pairs, limit))
    sys.stdout.flush()
    suffix = f" The first {limit:,} are shown; --limit shows more." * (limit < len(pairs))
    print(f"Pairs: {len(pairs):,}. Signals: {pairs.signal_count:,}.{suffix}", file=sys.stderr)


def assess_signal(
    drug: Annotated[str, typer.Argument(help="An ingredient, brand, combination or class.")],
    reaction: Annotated[str, typer.Argument(help="A term, or a group with --by-group.")],
    status: Annotated[Status | None, typer.Option(help="Append this assessment.")] = None,
    note: Annotated[str, typer.Option(help="The reason for --status.")] = "",
    assessor: Annotated[
        str | None, typer.Option(metavar="NAME", help="The assessor.  [default: the login name]")
    ] = None,
    by_class: ByClass = False,
    by_group: ByGroup = False,
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Assess a signal, and print its trail of assessments."""
    if note and not status:
        raise UsageError("--note requires --status.")
    settings = options.configure_command(config, db=db)
    lexicon = Lexicon(settings.detector_options)
    with closing(open_database(settings.db, create=False)) as database:
        snapshot = SignalSnapshot(database, lexicon, rollup=Rollup(by_class, by_group))
        key = snapshot.resolve_pair(drug, reaction)
        if status:
            snapshot.assess_pair(key, status, note.strip(), assessor or getpass.getuser())
    print(formatting.format_trail(snapshot.trails.get(key, [])) or "The pair has no assessment.")
