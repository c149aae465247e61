"""`adrwatch demo`."""

import os
import shlex
import sys
from typing import Annotated

import typer

from adrwatch.cli import options
lazy from adrwatch.app.daemon import run_daemon
lazy from adrwatch.app.demo import save_example_reviews
lazy from adrwatch.config.alerts import AlertSettings
lazy from adrwatch.sources.demo import LABELS, DemoSource


def run_demo(
    db: Annotated[str, typer.Option(metavar="URL", help="SQLAlchemy URL.")] = (
        "sqlite:///adrwatch-demo.db"
    ),
    http: options.Http = None,
    browser: Annotated[bool, typer.Option(help="Open the review page, on a desktop.")] = True,
) -> None:
    """Run the daemon on a bundled sample of synthetic posts.

    It needs no broker and no network, and uses its own database.
    """

    overrides = {
        "broker": None,
        "alerts": AlertSettings(),  # synthetic posts must raise no alert
        "labels": LABELS,
        "watchlist_only": False,
    }
    settings = options.configure_command(None, db=db, http=http).model_copy(update=overrides)

    urls: list[str] = []

    def finish_startup() -> None:
        save_example_reviews(settings)
        print(
            "\nThe demo is running on synthetic posts. Ctrl-C stops it.\n"
            f"  Review page    {urls[0]}/\n"
            f"  API            {urls[0]}/api/v1/findings\n"
            f"  API reference  {urls[0]}/docs\n"
            f"  Metrics        {urls[0]}/metrics\n"
            f"  Flagged posts  {shlex.quote(_get_program_name())} export --db {shlex.quote(db)}\n",
            file=sys.stderr,
        )
        if browser and _has_desktop():
            typer.launch(urls[0])

    run_daemon(settings, [DemoSource(finish_startup)], urls.append)


def _has_desktop() -> bool:
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return sys.stderr.isatty() and bool(has_screen)


def _get_program_name() -> str:
    """Return the command as invoked, because a virtual environment is often not on the PATH."""
    return sys.argv[0] if sys.argv[0].endswith("adrwatch") else "adrwatch"
