"""`adrwatch report`."""

import sys
from contextlib import closing
from datetime import datetime
from typing import Annotated, Literal

import typer

from adrwatch.cli import options
from adrwatch.cli.signals import Sources, build_scope, create_day_option
lazy from adrwatch.report.builder import build_report
lazy from adrwatch.report.rendering import render_report
lazy from adrwatch.store.migrate import open_database
lazy from adrwatch_models.lexicon import Lexicon


def print_report(
    drug: Annotated[
        str, typer.Option(metavar="NAME", help="An ingredient, brand, combination or class.")
    ],
    since: Annotated[
        datetime | None, create_day_option("The first day, in UTC.  [default: a 90-day period]")
    ] = None,
    until: Annotated[datetime | None, create_day_option("The last day.  [default: today]")] = None,
    source: Sources = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Compare with this drug or class. Repeat for more."),
    ] = None,
    format: Annotated[Literal["html", "json"], typer.Option(help="The output format.")] = "html",
    config: options.Config = None,
    db: options.Db = None,
) -> None:
    """Print the periodic report on one product.

    It has the volume, serious and unlisted findings, signals, trends and a comparison.
    """
    settings = options.configure_command(config, db=db)
    lexicon, scope = Lexicon(settings.detector_options), build_scope(since, until, source)
    with closing(open_database(settings.db, create=False)) as database:
        report = build_report(database, lexicon, drug, scope, compare or ())
    sys.stdout.buffer.write(render_report(report, format))
