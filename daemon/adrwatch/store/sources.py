"""The persistent state of the live sources: cursors, gaps and stored ids."""

import asyncio
from typing import Any

import sqlalchemy as sa

from adrwatch.core.gap import Gap, decode_gaps, get_gaps_key
from adrwatch.core.retry import retry_while_unavailable
from adrwatch.store.database import Database
from adrwatch.store.state import get_value, set_value
from adrwatch.store.tables import posts, state


def read_gaps(database: Database) -> list[Gap]:
    """Return the coverage gaps of all sources, oldest first. An open gap has no `end`."""
    query = sa.select(state.c.value).where(state.c.name.like(f"source:{get_gaps_key('%')}"))
    with database.begin_read() as connection:
        gaps = [gap for saved in connection.scalars(query) for gap in decode_gaps(saved)]
    return sorted(gaps, key=lambda gap: gap.start)


class SqlSourceState:
    """Implements `SourceState`. Every call retries while the database is unavailable."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(self, name: str) -> Any:
        def read_value() -> Any:
            with self._database.begin_read() as connection:
                return get_value(connection, f"source:{name}")

        return await retry_while_unavailable(lambda: asyncio.to_thread(read_value))

    async def list_stored_ids(self, source: str) -> list[str]:
        query = sa.select(posts.c.id).where(posts.c.source == source, posts.c.id.is_not(None))

        def read_ids() -> list[str]:
            with self._database.begin_read() as connection:
                return list(connection.scalars(query))

        return await retry_while_unavailable(lambda: asyncio.to_thread(read_ids))

    async def save(self, name: str, value: Any) -> None:
        def write_value() -> None:
            with self._database.begin_write() as connection:
                set_value(connection, f"source:{name}", value)

        await retry_while_unavailable(lambda: asyncio.to_thread(write_value))
