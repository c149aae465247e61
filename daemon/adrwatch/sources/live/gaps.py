"""Records a source's gaps."""

import asyncio
import logging
from datetime import UTC, datetime

import msgspec

from adrwatch.core import metrics
from adrwatch.core.gap import Gap, decode_gaps, get_gaps_key
from adrwatch.sources.base import SourceState

log = logging.getLogger(__name__)

MAX_GAPS = 1_000  # per source; above it the two oldest are merged


class GapTracker:
    def __init__(self, source: str, state: SourceState) -> None:
        self._source = source
        self._state = state
        self._lock = asyncio.Lock()

    async def open_gap(self, start: float) -> None:
        """Open a gap, unless one is open."""
        async with self._lock:
            gaps = await self._load_gaps()
            if all(gap.end for gap in gaps):
                await self._save_gaps([*gaps, Gap(self._source, _convert_timestamp(start), None)])

    async def close_gap(self) -> None:
        """Remove the open gap. The caller has passed its unrecoverable part to `record_gap`."""
        async with self._lock:
            gaps = await self._load_gaps()
            if not all(gap.end for gap in gaps):
                await self._save_gaps([gap for gap in gaps if gap.end])

    async def record_gap(self, start: float, end: float) -> None:
        if end <= start:
            return
        gap = Gap(self._source, _convert_timestamp(start), _convert_timestamp(end))
        async with self._lock:
            await self._save_gaps([*await self._load_gaps(), gap])
        metrics.SOURCE_GAPS.labels(self._source).inc()
        metrics.SOURCE_GAP_SECONDS.labels(self._source).inc(end - start)
        log.warning("%s: posts from %s to %s were missed", self._source, gap.start, gap.end)

    async def _load_gaps(self) -> list[Gap]:
        return decode_gaps(await self._state.load(get_gaps_key(self._source)))

    async def _save_gaps(self, gaps: list[Gap]) -> None:
        gaps.sort(key=lambda gap: gap.start)
        if len(gaps) > MAX_GAPS and gaps[0].end and gaps[1].end:
            gaps[:2] = [Gap(self._source, gaps[0].start, max(gaps[0].end, gaps[1].end))]
        await self._state.save(get_gaps_key(self._source), msgspec.to_builtins(gaps))


def _convert_timestamp(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
