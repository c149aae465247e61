"""Checks of the database, broker, models, sources, alert rules and HTTP listener."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import closing

import aiohttp

from adrwatch.alerts.filters import build_matcher
from adrwatch.alerts.post_rules import PostRules
from adrwatch.broker.client import BrokerError
from adrwatch.broker.topics import DAY_MS, fetch_retentions, get_topic_name
from adrwatch.config.settings import Settings
from adrwatch.config.sources import X_SOURCE
from adrwatch.core.errors import UsageError, UserError
from adrwatch.core.post import Batch, PostIdentity
from adrwatch.doctor.result import CheckResult
from adrwatch.pipeline.detection import load_detector
from adrwatch.sources.live.failures import (
    FatalSourceError,
    RetryableSourceError,
    translate_network_errors,
)
from adrwatch.sources.live.feed import Feed, FeedContext
from adrwatch.sources.live.gaps import GapTracker
from adrwatch.sources.live.supervisor import Supervisor
from adrwatch.sources.registry import SourceContext, build_sources
from adrwatch.store.database import Database
from adrwatch.store.integrity import find_corruption
from adrwatch.store.migrate import get_sqlite_path, inspect_database, list_revisions
from adrwatch.web.auth import AuthMiddleware
from adrwatch.web.server import get_listener_url, open_listener
from adrwatch_models.errors import DataError, ModelError
from adrwatch_models.lexicon import Lexicon


def check_database(settings: Settings) -> Iterator[CheckResult]:
    file = get_sqlite_path(settings.db)
    if file and not file.exists():
        if file.parent.is_dir() and os.access(file.parent, os.W_OK):
            yield CheckResult("ok", f"{file} will be created at the first start.")
        else:
            remediation = "Create the directory, writable by this user, or change `db`."
            yield CheckResult("fail", f"{file} cannot be created.", remediation)
        return
    try:
        with closing(Database(settings.db, create=False)) as database:
            if file and (corruption := find_corruption(database)):
                remediation = "Restore a backup, or recover its rows with sqlite3's `.recover`."
                yield CheckResult("fail", f"{file} is corrupt: {corruption}", remediation)
                return
            revision, dead_letters = inspect_database(database, settings)
    except UsageError:
        raise
    except UserError as error:
        remediation = (
            "Check that `db` names adrwatch's own file, and that this user may write to it."
            if file
            else "Check that the server runs, the host, name and user in `db`, PGPASSWORD, and "
            "that the user owns the tables."
        )
        yield CheckResult("fail", str(error), remediation)
        return
    *earlier, newest = list_revisions()
    if revision == newest:
        yield CheckResult(
            "ok", f"{file or 'PostgreSQL'} is writable, at schema revision {revision}."
        )
    elif revision is None or revision in earlier:
        state = f"is at schema revision {revision} of {newest}" if revision else "has no tables"
        yield CheckResult("warn", f"It {state}.", "Run `adrwatch migrate`, or start the daemon.")
    else:
        text = f"Its schema revision {revision} is from a newer release or another program."
        yield CheckResult("fail", text, "Upgrade adrwatch, or choose another `db`.")
    if dead_letters:
        remediation = "See `adrwatch dead-letters list`, then `retry` or `drop` them."
        yield CheckResult("warn", f"Dead letters waiting: {dead_letters:,}.", remediation)


def check_broker(settings: Settings) -> Iterator[CheckResult]:
    if not settings.broker:
        yield CheckResult("ok", "`broker` is not set, so the daemon runs embedded.")
        return
    sources = {get_topic_name(source, settings): source for source in ("default", X_SOURCE)}
    try:
        retentions = fetch_retentions(settings, sources)
    except BrokerError as error:
        yield CheckResult(
            "fail",
            f"Cannot use Kafka at {settings.broker}: {error}",
            "Check that it runs, that it advertises an address that this machine can reach, and "
            "the TLS and SASL settings under [kafka].",
        )
        return
    yield CheckResult("ok", f"Kafka is reachable at {settings.broker}.")
    for topic, source in sources.items():
        if topic in retentions:
            allowed_days = settings.get_raw_retention_days(source, settings.kafka.retention_days)
            yield _check_retention(topic, retentions[topic], allowed_days)
        else:
            yield CheckResult("ok", f"The topic {topic} will be created at the first start.")


def _check_retention(topic: str, retention_ms: int, allowed_days: float) -> CheckResult:
    """An existing topic keeps its `retention.ms`, regardless of the settings."""
    limit_ms = int(allowed_days * DAY_MS)
    text = f"The topic {topic} keeps raw text for "
    text += "ever." if retention_ms < 0 else f"{retention_ms / DAY_MS * 24:g} hours."
    if 0 <= retention_ms <= limit_ms:
        return CheckResult("ok", text)
    remediation = f"That is longer than the settings allow. Set its retention.ms to {limit_ms}."
    return CheckResult("warn", text, remediation)


_SAMPLE_POSTS = (
    {"text": "sertraline is giving me terrible nausea"},
    {"text": "It helped, but gave me a rash.", "drug": "sertraline"},
)


def check_models(settings: Settings) -> Iterator[CheckResult]:
    try:
        detector = load_detector(settings)
        detector.detect(_SAMPLE_POSTS)
    except (ModelError, DataError) as error:
        setting_names = ("model", "accurate", "device", "watchlist", "labels", "meddra")
        names = ", ".join(f"`{name}`" for name in setting_names if getattr(settings, name))
        remediation = f"Correct or unset {names}." if names else "Reinstall adrwatch."
        yield CheckResult("fail", str(error), remediation)
    else:
        yield CheckResult("ok", f"Model {detector.version} loads, and scores a tweet and a review.")
        if labels := detector.lexicon.labels:
            yield CheckResult("ok", labels.report.format_summary())


_PROBE_TIMEOUT_SECONDS = 15


def check_sources(settings: Settings, source_names: Sequence[str]) -> Iterator[CheckResult]:
    names = source_names or [name for name, table in settings.sources.items() if table.enabled]
    if not names:
        yield CheckResult("ok", "No source is enabled. Check one with --source NAME.")
    context = SourceContext(settings)
    for name in names:
        try:
            [source] = build_sources(context, [name])
            if isinstance(source, Supervisor):
                asyncio.run(_probe_feed(source.feed))
        except (UsageError, ModelError, FatalSourceError) as error:
            yield CheckResult("fail", f"{name}: {error}")
        except RetryableSourceError as error:
            remediation = f"Check `sources.{name}.url`, and that this machine may reach it."
            yield CheckResult("fail", f"{name}: {error}", remediation)
        else:
            yield CheckResult("ok", f"{name} is reachable.")


class _NullState:
    """A sink and a state that discard all data."""

    async def send(self, batch: Batch) -> None: ...

    async def load(self, name: str) -> None: ...

    async def save(self, name: str, value: object) -> None: ...

    async def list_stored_ids(self, source: str) -> list[str]:
        return []

    async def find_erased_posts(self, posts: object) -> set[PostIdentity]:
        return set()


async def _probe_feed(feed: Feed) -> None:
    null_state = _NullState()
    gap_tracker = GapTracker(feed.name, null_state)
    with translate_network_errors():
        async with asyncio.timeout(_PROBE_TIMEOUT_SECONDS), aiohttp.ClientSession() as http:
            await feed.check_access(
                FeedContext(http, null_state.send, null_state, gap_tracker, asyncio.sleep)
            )


def check_alerts(settings: Settings) -> Iterator[CheckResult]:
    rules = settings.alerts.rules
    if not rules:
        yield CheckResult("ok", "No rule is configured, so no alert is sent.")
        return
    lexicon = Lexicon(settings.detector_options)
    PostRules(settings, lexicon)
    for choice in (*rules.values(), *settings.alerts.mutes):
        build_matcher(choice, lexicon)
    text = f"Rules: {', '.join(rules)}. Test a channel with `adrwatch alerts --test NAME`."
    yield CheckResult("ok", text)


def check_http(settings: Settings) -> Iterator[CheckResult]:
    try:
        with open_listener(*settings.http_address) as listener:
            AuthMiddleware(settings.web, listener)
            yield CheckResult("ok", f"{get_listener_url(listener)} is free.")
    except UsageError:
        raise
    except UserError as error:
        yield CheckResult("warn", str(error), "This is expected if adrwatch is already running.")
