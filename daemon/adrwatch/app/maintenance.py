"""The periodic background jobs of a running process."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any

from adrwatch.alerts.aggregate_rules import AggregateRules
from adrwatch.alerts.sender import AlertSender
from adrwatch.config.settings import Settings
from adrwatch.core.errors import UnavailableError
from adrwatch.core.health import Health
from adrwatch.core.retry import run_periodically
from adrwatch.store.database import Database
from adrwatch.store.outbox import expire_alerts
from adrwatch.store.report_cache import pack_blocks
from adrwatch.store.scrub import scrub_if_pending
from adrwatch_models.lexicon import Lexicon

log = logging.getLogger(__name__)


async def monitor_database(database: Database, health: Health) -> None:
    """Ping `database` periodically, so that readiness is accurate between batches."""

    def ping_database() -> str | None:
        try:
            database.ping()
        except UnavailableError:
            return "does not answer"
        return None

    while True:
        ping = asyncio.create_task(asyncio.to_thread(ping_database))
        if not (await asyncio.wait([ping], timeout=5))[0]:  # a hung server returns no error
            health.set_problem("database", "is slow to answer")
        health.set_problem("database", await ping)
        await asyncio.sleep(2)


async def scrub_periodically(database: Database) -> None:
    """Scrub at an interval proportional to its duration, because it reads the whole file."""
    while True:
        start_time = time.monotonic()
        try:
            await asyncio.to_thread(scrub_if_pending, database)
        except UnavailableError as error:
            log.warning("Erased text is not yet scrubbed from the file. %s.", error)
        await asyncio.sleep(min(5 + 50 * (time.monotonic() - start_time), 3600))


class AlertJobs:
    """The constructor blocks, and raises UsageError for a rule or channel that cannot work."""

    def __init__(self, settings: Settings, database: Database, lexicon: Lexicon) -> None:
        self._database = database
        self._check_seconds = settings.alerts.check_seconds
        self._aggregate_rules = AggregateRules(settings, database, lexicon)
        self._senders = [
            AlertSender(name, settings, database, lexicon) for name in settings.alerts.channels
        ]

    def create_jobs(self) -> list[Coroutine[Any, Any, None]]:
        """Each runs until cancelled."""
        return [
            *(sender.run() for sender in self._senders),
            run_periodically(min(self._check_seconds, 10), self._aggregate_rules.evaluate_rules),
            run_periodically(3600, lambda now: expire_alerts(self._database, now)),
            run_periodically(5, lambda now: pack_blocks(self._database, max_count=32)),
        ]
