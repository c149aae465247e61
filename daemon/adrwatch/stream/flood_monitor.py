"""Reports when more than `flood_share` of a worker's recent records are dead letters."""

import logging
from collections import deque

from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.core.health import Health

log = logging.getLogger(__name__)


class FloodMonitor:
    def __init__(self, settings: Settings, health: Health) -> None:
        self._health = health
        self._window = settings.flood_window
        self._max_dead_count = settings.flood_share * settings.flood_window
        self._batches: deque[tuple[int, int]] = deque()
        self._record_count = self._dead_count = 0
        self._is_flooded = False

    def observe_batch(self, record_count: int, dead_letter_count: int) -> None:
        """Count a committed batch, and update the health warning and the metric."""
        if not record_count:
            return
        dead_count = self._advance_window(record_count, dead_letter_count)
        was_flooded, self._is_flooded = self._is_flooded, dead_count > self._max_dead_count
        warning = None
        if self._is_flooded:
            window = min(self._record_count, self._window)
            warning = f"{dead_count:,} of the last {window:,} records are dead letters"
            if not was_flooded:
                log.error("%s. `adrwatch dead-letters list` shows the reasons.", warning)
        self._health.set_warning("dead_letters", warning)
        metrics.DEAD_LETTER_FLOOD.set(self._is_flooded)

    def _advance_window(self, record_count: int, dead_letter_count: int) -> int:
        """Add a batch, and return the number of dead letters in the window."""
        self._batches.append((record_count, dead_letter_count))
        self._record_count += record_count
        self._dead_count += dead_letter_count
        while self._record_count - self._batches[0][0] >= self._window:
            evicted_count, evicted_dead_count = self._batches.popleft()
            self._record_count -= evicted_count
            self._dead_count -= evicted_dead_count
        # The oldest batch may be partly outside the window. Assume uniform dead letters in it.
        oldest_count, oldest_dead_count = self._batches[0]
        outside_count = max(self._record_count - self._window, 0)
        return self._dead_count - outside_count * oldest_dead_count // oldest_count
