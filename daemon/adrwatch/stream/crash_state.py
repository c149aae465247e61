"""Reads and writes a worker's crash counts in the `state` table."""

import asyncio
from collections.abc import Callable
from typing import Any

from adrwatch.core.errors import UnavailableError
from adrwatch.core.health import Health
from adrwatch.core.retry import retry_while_unavailable
from adrwatch.store.database import Database
from adrwatch.store.state import get_value, set_value


class CrashState:
    """Every call retries, and reports a health problem, while the database is unavailable."""

    def __init__(self, database: Database, health: Health) -> None:
        self._database = database
        self._health = health

    async def load_value(self, name: str) -> Any:
        def read_value() -> Any:
            with self._database.begin_read() as connection:
                return get_value(connection, f"crashes:{name}")

        return await self._call_database(read_value)

    async def save_values(self, values: dict[str, Any]) -> None:
        def write_values() -> None:
            with self._database.begin_write() as connection:
                for name in sorted(values):  # a fixed lock order
                    set_value(connection, f"crashes:{name}", values[name])

        if values:
            await self._call_database(write_values)

    async def _call_database[T](self, function: Callable[[], T]) -> T:
        async def call_once() -> T:
            try:
                return await asyncio.to_thread(function)
            except UnavailableError:
                self._health.set_problem("store", "waiting to record an attempt")
                raise

        result = await retry_while_unavailable(call_once)
        self._health.set_problem("store", None)
        return result
