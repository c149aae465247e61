"""`adrwatch alerts`."""

import sys
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated
lazy import asyncio
lazy import secrets
lazy from contextlib import aclosing

import typer

from adrwatch.cli import options
from adrwatch.core.errors import UsageError
lazy from adrwatch.alerts.channels.base import DeliveryError, deliver_alerts
lazy from adrwatch.alerts.channels.registry import open_channel
lazy from adrwatch.alerts.payload import get_base_url
lazy from adrwatch.alerts.schema import VERSION, Alert
lazy from adrwatch.config.settings import Settings
lazy from adrwatch.core.errors import UserError
lazy from adrwatch.store.migrate import open_database
lazy from adrwatch.store.outbox import Backlog, load_backlogs, requeue_failed_alerts


def show_alerts(
    config: options.Config = None,
    db: options.Db = None,
    test: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="Send a test alert on this channel.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Requeue failed alerts, and enable every channel.")
    ] = False,
) -> None:
    """Show each alert channel's counts and last error.

    Counts cover the last 30 days. `adrwatch run` sends the alerts.
    """
    settings = options.configure_command(config, db=db)
    if test:
        return _send_test_alert(settings, test)

    with closing(open_database(settings.db, create=False)) as database:
        if retry:
            requeued_count = requeue_failed_alerts(database, datetime.now(UTC))
            print(f"Failed alerts requeued: {requeued_count:,}.", file=sys.stderr)
        backlogs = {name: Backlog() for name in settings.alerts.channels} | load_backlogs(database)
    for name, backlog in backlogs.items():
        parts = [f"{count:,} {state}" for state, count in backlog.counts.items()] or ["no alerts"]
        if backlog.oldest_unsent:
            parts.append(f"unsent since {backlog.oldest_unsent:%Y-%m-%d %H:%M} UTC")
        if backlog.error:
            parts.append(f"failing because {backlog.error}")
        if name not in settings.alerts.channels:
            parts.append("not in these settings")
        print(f"{name}: {', '.join(parts)}")
    if not backlogs:
        print("No channel is configured. See docs/alerts.md.", file=sys.stderr)


def _send_test_alert(settings: Settings, name: str) -> None:

    if name not in settings.alerts.channels:
        raise UsageError(f"There is no [alerts.channels.{name}] in the settings.")
    alert_id = f"alert_{secrets.token_hex(16)}"
    alert = Alert(VERSION, alert_id, "test", datetime.now(UTC), "test", get_base_url(settings))

    async def send_alert() -> None:
        async with aclosing(open_channel(name, settings)) as channel:
            await deliver_alerts(channel, [alert])

    try:
        asyncio.run(send_alert())
    except DeliveryError as error:
        raise UserError(f"Channel {name}: {error}.") from None
    print(f"Channel {name} accepted a test alert.", file=sys.stderr)
