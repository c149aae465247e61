"""The demo's source. Its posts are synthetic: a language model wrote them."""

import asyncio
import logging
import tomllib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from adrwatch.core.gap import Gap, get_gaps_key
from adrwatch.core.post import Batch
from adrwatch.sources.base import Sink, SourceState
from adrwatch.sources.demo.history import generate_history

log = logging.getLogger(__name__)

SOURCE = "synthetic"
#: A synthetic label table, which describes no real label.
LABELS = Path(__file__).with_name("labels.csv")


def load_wordings() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))


class DemoSource:
    def __init__(self, on_stored: Callable[[], None]) -> None:
        self._on_stored = on_stored

    async def run(self, sink: Sink, state: SourceState) -> None:
        now = datetime.now(UTC)
        lines = Path(__file__).with_name("synthetic.jsonl").read_bytes().splitlines()
        batch = Batch()
        batch.add_lines(lines, "demo")
        for age, post in enumerate(reversed(batch.posts)):
            post.posted_at = now - timedelta(hours=31 * age)
        history = generate_history(load_wordings(), SOURCE, now)
        batch.add_lines([msgspec.json.encode(post) for post in history], "demo")
        batch.posts.sort(key=lambda post: post.posted_at or now)
        await sink(batch)
        gap = Gap(SOURCE, now - timedelta(days=9, minutes=95), now - timedelta(days=9))
        await state.save(get_gaps_key(SOURCE), msgspec.to_builtins([gap]))
        log.info("Processed the sample's %d synthetic posts.", len(batch.posts))
        await asyncio.to_thread(self._on_stored)
