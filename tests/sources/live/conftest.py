import asyncio
import json
from contextlib import suppress
from functools import cache, partial

import pytest

from adrwatch.config.settings import Settings
from adrwatch.core.gap import decode_gaps, get_gaps_key
from adrwatch.doctor.checks import check_sources
from adrwatch.sources.live import recent_posts
from adrwatch.sources.registry import SourceContext, build_sources
from support.services import FakeJetstream, FakeMastodon, FakeX

SERVICES = {"bluesky": FakeJetstream, "mastodon": FakeMastodon, "x": FakeX}
_load_default_matcher = cache(partial(recent_posts.load_drug_matcher, None))


class SourceHarness:
    """Runs one source against its local server, as its sink and its state."""

    def __init__(self, name, server, watchlist):
        self.name, self.server, self.watchlist = name, server, watchlist
        self.posts, self.deletions, self.unreadable, self.delays = [], [], [], []
        self.values, self.stored, self.erased_ids = {}, [], set()
        self.should_block = lambda seconds: seconds == 300 or seconds > 3_600  # periodic tasks
        watchlist.write_text("sertraline\n")

    async def sink(self, batch):
        self.posts += batch.posts
        self.deletions += batch.deletions
        self.unreadable += batch.unreadable

    async def load(self, name):
        return json.loads(self.values.get(name, "null"))

    async def save(self, name, value):
        self.values[name] = json.dumps(value)

    async def sleep(self, seconds):
        if self.should_block(seconds):
            await asyncio.Event().wait()
        self.delays.append(seconds)
        await asyncio.sleep(0.01)

    async def list_stored_ids(self, source):
        return self.stored

    async def find_erased_posts(self, posts):
        return {post for post in posts if post.id in self.erased_ids}

    @property
    def texts(self):
        return [post.text for post in self.posts]

    @property
    def contexts(self):
        return [post.context for post in self.posts]

    @property
    def gaps(self):
        return decode_gaps(json.loads(self.values.get(get_gaps_key(self.name), "null")))

    @property
    def position(self):
        return json.loads(self.values.get(f"{self.name}.position", "[null]"))[0]

    def set_position(self, time):
        self.values[f"{self.name}.position"] = json.dumps([time, None])

    def build_source(self, **table):
        settings = Settings(
            sources={self.name: self.server.settings | table}, watchlist=self.watchlist
        )
        [source] = build_sources(SourceContext(settings), [self.name])
        source.sleep = self.sleep
        return source

    def run(self, *scripts, until=lambda: False, **table):
        """Run until the condition holds, or the source stops. Returns whether it stopped."""
        self.server.scripts = list(scripts)
        source = self.build_source(**table)

        async def run_source():
            task = asyncio.create_task(source.run(self.sink, self))
            async with asyncio.timeout(60):
                while not (task.done() or until()):
                    await asyncio.sleep(0.01)
            stopped = not task.cancel()
            with suppress(asyncio.CancelledError):
                await task
            return stopped

        return asyncio.run(run_source())

    def check_access(self, **table):
        """Run the source's check in `adrwatch doctor`, and return its result."""
        settings = Settings(sources={self.name: self.server.settings | table})
        [result] = check_sources(settings, [self.name])
        return result


@pytest.fixture(params=SERVICES)
def source_harness(request, tmp_path):
    """The harness of each service."""
    return request.getfixturevalue(request.param)


def _create_fixture(name):
    @pytest.fixture(name=name)
    def create_harness(tmp_path, monkeypatch):
        monkeypatch.setattr(recent_posts, "load_drug_matcher", lambda _: _load_default_matcher())
        with SERVICES[name]() as server:
            yield SourceHarness(name, server, tmp_path / "watchlist.txt")

    return create_harness


bluesky, mastodon, x = map(_create_fixture, SERVICES)
