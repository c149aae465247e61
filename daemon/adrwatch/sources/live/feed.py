"""The interface between the supervisor and one service's protocol."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, NamedTuple

import aiohttp

from adrwatch.core.post import Record
from adrwatch.sources.base import Sink, SourceState
from adrwatch.sources.live.failures import ReconnectPolicy, RetryableSourceError
from adrwatch.sources.live.gaps import GapTracker

KEEP_ALIVE = b""


class Position(NamedTuple):
    """An offset in a stream: a Unix time and, if the service has one, its own JSON cursor."""

    time: float
    cursor: Any = None


class FeedEvent(NamedTuple):
    """The records of one message, and the position to save after them."""

    records: Sequence[Record] = ()
    position: Position | None = None


@dataclass(frozen=True)
class FeedContext:
    """The resources that the supervisor provides to a running feed."""

    http: aiohttp.ClientSession
    sink: Sink
    state: SourceState
    gap_tracker: GapTracker
    sleep: Callable[[float], Awaitable[None]]


class Feed(ABC):
    """One service's protocol. Any method may raise the errors of `live.failures`."""

    name: str
    silence: float  # the read timeout in seconds
    policy = ReconnectPolicy()

    async def start(self, context: FeedContext) -> Sequence[Coroutine[None, None, None]]:
        """Initialize the feed, and return the background tasks to run with the stream."""
        self.context = context
        return ()

    @abstractmethod
    def connect(self, saved: Position | None) -> AsyncGenerator[bytes]:
        """Connect once, resuming at `saved` if possible, and yield messages until the close."""

    @abstractmethod
    def parse(self, message: bytes) -> FeedEvent:
        """Read a message. Any other exception makes it a dead letter; a ValueError gives the
        reason, and so must not quote the message."""

    async def check_access(self, context: FeedContext) -> None:
        """Return if the service grants access. Replaces `start`; has no side effect or cost."""
        self.context = context
        async with aclosing(self.connect(None)) as messages:
            if await anext(messages, None) is None:
                raise RetryableSourceError("closed", "the service closed the connection")

    async def recover_gap(self, start: float, end: float) -> float:
        """Start recovering `start` to `end`, and return the end of the unrecoverable part."""
        return end
