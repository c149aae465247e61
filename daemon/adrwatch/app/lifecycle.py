"""Process startup, signal handling and shutdown."""

import asyncio
import atexit
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from adrwatch.core.health import Health
lazy from adrwatch.core.retry import call_when_available
lazy from adrwatch.web.probes import create_probe_app
lazy from adrwatch.web.server import serve_http

# The process must exit within 10 s.
SHUTDOWN_TIMEOUT_SECONDS = 6

log = logging.getLogger(__name__)


def exit_on_signal() -> None:
    """Exit immediately on SIGINT or SIGTERM, until `run_until_signal` replaces the handlers."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))


async def run_until_signal(*jobs: Coroutine[Any, Any, None]) -> None:
    """Run `jobs` until SIGINT or SIGTERM, or until one raises; then cancel all of them."""
    stop = asyncio.Event()
    failures: list[Exception] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async def supervise_job(job: Coroutine[Any, Any, None]) -> None:
        try:
            await job
        except Exception as error:
            log.error("Stopping after %s.", type(error).__name__)
            failures.append(error)
            stop.set()

    tasks = [asyncio.create_task(supervise_job(job)) for job in jobs]
    await stop.wait()
    # A call blocked on an unresponsive peer must not delay the exit. Its batch is unacknowledged.
    deadline = threading.Timer(SHUTDOWN_TIMEOUT_SECONDS, os._exit, [1 if failures else 0])
    deadline.daemon = True
    deadline.start()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    if failures:
        raise failures[0]
    # Unloading torch takes seconds on a busy machine, and the timer cannot interrupt that.
    atexit.register(os._exit, 0)


@contextmanager
def serve_startup_probes(listener: socket.socket, health: Health) -> Iterator[None]:
    """While the block runs, answer "alive but not ready" from another thread."""
    app = create_probe_app(health)
    health.set_problem("process", "starting")
    loop = asyncio.new_event_loop()
    serving = loop.create_task(serve_http(app, listener.dup()))

    def run_server() -> None:
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(serving)

    thread = threading.Thread(target=run_server, daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(serving.cancel)
        thread.join()
        loop.close()
    health.set_problem("process", None)


def connect_when_available[T](component: str, health: Health, connect: Callable[[], T]) -> T:
    """Retry `connect` while it raises UnavailableError, with `component` reported as not ready."""
    health.set_problem(component, "connecting")
    connection = call_when_available(connect)
    health.set_problem(component, None)
    return connection
