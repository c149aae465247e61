"""Caches the all-time snapshots of a large store, so that requests do not wait for a count."""

import logging
import threading
import time

from adrwatch.core.errors import UserError
from adrwatch.signals.rollup import Rollup
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.database import Database
from adrwatch.store.reports import Scope
from adrwatch_models.lexicon import Lexicon

log = logging.getLogger(__name__)

MAX_UNCACHED_REPORTS = 5_000
_IDLE_SECONDS = 600
_MAX_DELAY_SECONDS = 60
_DELAY_FACTOR = 10  # times the duration of the last count, which limits its share of the CPU


class SignalCache:
    """A small store is counted for each request, and a large one in a background thread."""

    def __init__(self, database: Database, lexicon: Lexicon) -> None:
        self._database, self._lexicon = database, lexicon
        self._latest: SignalSnapshot | None = None  # all days and sources, no roll-up
        self._other: SignalSnapshot | None = None  # the last other request, until the next refresh
        self._count_lock = threading.Lock()
        self._requested = threading.Event()
        self._closed = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._refresh_snapshots, name="signals", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._requested.set()

    def get_snapshot(
        self, scope: Scope | None = None, rollup: Rollup | None = None
    ) -> SignalSnapshot:
        """Raises UsageError for an invalid `scope`. Assessments are always current."""
        scope, rollup = scope or Scope(), rollup or Rollup()
        if snapshot := self._find_snapshot(scope, rollup):
            self._requested.set()
            snapshot.refresh_assessments()
            return snapshot
        with self._count_lock:
            return self._find_snapshot(scope, rollup) or self._create_snapshot(scope, rollup)

    def _find_snapshot(self, scope: Scope, rollup: Rollup) -> SignalSnapshot | None:
        for each in (self._latest, self._other):
            if each and (each.scope, each.rollup) == (scope, rollup):
                return each if each.size > MAX_UNCACHED_REPORTS else None
        return None

    def _create_snapshot(self, scope: Scope, rollup: Rollup) -> SignalSnapshot:
        snapshot = SignalSnapshot(self._database, self._lexicon, scope, rollup)
        if (scope, rollup) == (Scope(), Rollup()):
            _ = snapshot.by_drug  # built before a request needs it
            self._latest, self._other = snapshot, None
        else:
            self._other = snapshot
        return snapshot

    def _refresh_snapshots(self) -> None:
        while not self._closed.is_set():
            self._requested.clear()
            started = time.monotonic()
            try:
                with self._count_lock:
                    self._create_snapshot(Scope(), Rollup())
            except UserError as error:
                log.debug("The cached signal counts were not refreshed. %s", error)
            self._closed.wait(min(_MAX_DELAY_SECONDS, _DELAY_FACTOR * (time.monotonic() - started)))
            self._requested.wait(_IDLE_SECONDS)
