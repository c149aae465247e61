import asyncio
import threading
from types import SimpleNamespace

from adrwatch.app.maintenance import monitor_database
from adrwatch.core.health import Health
from support.system import wait_until


def test_blocked_database_fails_readiness():
    health, unblocked = Health(), threading.Event()

    async def run_scenario():
        blocked_database = SimpleNamespace(ping=lambda: unblocked.wait(120))
        monitor_task = asyncio.create_task(monitor_database(blocked_database, health))
        await asyncio.to_thread(wait_until, lambda: "database" in health.problems, "unreadiness")
        unblocked.set()
        await asyncio.to_thread(wait_until, lambda: not health.problems, "readiness")
        monitor_task.cancel()

    asyncio.run(run_scenario())
