"""Runs sources that produce to Kafka, without loading a model."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import ExitStack

from adrwatch.app.lifecycle import connect_when_available, run_until_signal, serve_startup_probes
from adrwatch.app.maintenance import monitor_database
from adrwatch.app.source_state import DaemonSourceState
from adrwatch.broker.producer import Producer
from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.sources.base import Source
from adrwatch.store.migrate import open_database
from adrwatch.web.probes import create_probe_app
from adrwatch.web.server import get_listener_url, open_listener, serve_http

log = logging.getLogger(__name__)


def run_collector(settings: Settings, sources: Sequence[Source]) -> None:
    """Block until SIGINT or SIGTERM. Waits for a database or broker that is unavailable."""
    with ExitStack() as resources:
        listener = resources.enter_context(open_listener(*settings.http_address))
        health = Health()
        with serve_startup_probes(listener, health):
            database = connect_when_available(
                "database", health, lambda: open_database(settings.db)
            )
            resources.callback(database.close)
            producer = connect_when_available("broker", health, lambda: Producer(settings, health))
            resources.callback(producer.close)
        if "db" not in settings.model_fields_set:
            log.warning(
                "No `db` is set. Gaps, `forget` and X's compliance job need the workers' database."
            )
        state = DaemonSourceState(database, settings, health)
        app = create_probe_app(health)
        log.info("Listening on %s, collecting for Kafka.", get_listener_url(listener))
        jobs = [source.run(producer.send, state) for source in sources]
        jobs.append(monitor_database(database, health))
        asyncio.run(run_until_signal(serve_http(app, listener), *jobs))
