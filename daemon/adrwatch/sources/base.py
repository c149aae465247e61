"""The protocols of a source, its sink and its persistent state."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any, Protocol

from adrwatch.core.post import Batch, PostIdentity

Sink = Callable[[Batch], Awaitable[None]]
"""Accepts a batch, and returns once it is durable: committed to SQL, or acknowledged by Kafka.

It blocks during an outage or overload, which applies backpressure. Sending a record twice is
idempotent. A batch's unreadable records become dead letters.
"""


class SourceState(Protocol):
    """Small named JSON values that survive a restart, such as a cursor or a monthly count."""

    async def load(self, name: str) -> Any:
        """Return the value last saved under `name`, or None."""

    async def save(self, name: str, value: Any) -> None:
        """Replace the value, blocking during an outage."""

    async def list_stored_ids(self, source: str) -> list[str]:
        """Return the ids of the posts of `source` that are stored with their text."""

    async def find_erased_posts(self, posts: Collection[PostIdentity]) -> set[PostIdentity]:
        """Return those of `posts` that a deletion or `forget` excludes."""


class Source(Protocol):
    async def run(self, sink: Sink, state: SourceState) -> None:
        """Deliver posts until cancelled or exhausted.

        Save a cursor only after the sink has returned for everything before it. Returning leaves
        the daemon and the other sources running; raising stops the daemon.
        """
