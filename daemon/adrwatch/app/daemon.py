"""Constructs the daemon's components and runs them until a signal or a failure."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from adrwatch.alerts.post_rules import PostRules
from adrwatch.app.lifecycle import connect_when_available, run_until_signal, serve_startup_probes
from adrwatch.app.maintenance import AlertJobs, monitor_database, scrub_periodically
from adrwatch.app.source_state import DaemonSourceState
from adrwatch.broker.producer import Producer
from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.core.health import Health
from adrwatch.core.retry import run_periodically
from adrwatch.pipeline.detection import load_detector
from adrwatch.pipeline.processor import Pipeline
from adrwatch.sources.base import Source
from adrwatch.store.store import Store
from adrwatch.stream.embedded_worker import EmbeddedWorker
from adrwatch.stream.kafka_worker import KafkaWorker
from adrwatch.stream.worker import Worker
from adrwatch.web.app import create_app
from adrwatch.web.auth import AuthMiddleware
from adrwatch.web.server import get_listener_url, open_listener, serve_http
from adrwatch_models.lexicon import Lexicon

log = logging.getLogger(__name__)


def run_daemon(
    settings: Settings,
    sources: Sequence[Source] = (),
    on_listening: Callable[[str], None] = lambda url: None,
) -> None:
    """Block until SIGINT or SIGTERM. Waits for a database or broker that is unavailable."""
    with ExitStack() as resources:
        listener = resources.enter_context(open_listener(*settings.http_address))
        auth = AuthMiddleware(settings.web, listener)
        health = Health()
        health.set_problem("stream", "starting")
        producer = None
        with serve_startup_probes(listener, health):
            lexicon = Lexicon(settings.detector_options)
            post_rules = PostRules(settings, lexicon)
            store = connect_when_available("database", health, lambda: Store(settings))
            resources.callback(store.database.close)
            alerts = connect_when_available(
                "database", health, lambda: AlertJobs(settings, store.database, lexicon)
            )
            if settings.broker:
                producer = connect_when_available(
                    "broker", health, lambda: Producer(settings, health)
                )
                resources.callback(producer.close)
            detector = load_detector(settings, lexicon)
            metrics.SCORES.set_expected_shares(detector.manifest)
            pipeline = Pipeline(detector, store, post_rules, health)

        async def run_services() -> None:
            worker: Worker
            if producer:
                worker = KafkaWorker(settings, pipeline, health, producer, store.database)
            else:
                worker = EmbeddedWorker(settings, pipeline, health, store)
            resources.callback(worker.close)
            state = DaemonSourceState(store.database, settings, health)
            await run_until_signal(
                serve_http(create_app(settings, store.database, lexicon, health, auth), listener),
                worker.run(),
                monitor_database(store.database, health),
                run_periodically(3600, store.delete_expired),
                scrub_periodically(store.database),
                *alerts.create_jobs(),
                *(source.run(worker.send, state) for source in sources),
            )

        log.info(
            "Listening on %s, %s.",
            get_listener_url(listener),
            "on Kafka" if producer else "embedded",
        )
        on_listening(get_listener_url(listener))
        asyncio.run(run_services())
