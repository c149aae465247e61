"""Liveness and readiness, as reported by the daemon's components."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STUCK_AFTER_SECONDS = 600


class Health:
    def __init__(self) -> None:
        self._problems: dict[str, str] = {}
        self._warnings: dict[str, str] = {}
        self._busy_since: float | None = None

    def set_problem(self, component: str, problem: str | None) -> None:
        """Set the `problem` that /readyz reports for `component`, or clear it with None."""
        _set_message(self._problems, component, problem)

    def set_warning(self, component: str, warning: str | None) -> None:
        """Like `set_problem`, except that the process stays ready."""
        _set_message(self._warnings, component, warning)

    @property
    def problems(self) -> dict[str, str]:
        return dict(self._problems)

    @property
    def warnings(self) -> dict[str, str]:
        return dict(self._warnings)

    @contextmanager
    def track_step(self) -> Iterator[None]:
        """Time one pipeline step. Liveness fails if it exceeds STUCK_AFTER_SECONDS."""
        self._busy_since = time.monotonic()
        try:
            yield
        finally:
            self._busy_since = None

    @property
    def is_stuck(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > STUCK_AFTER_SECONDS


def _set_message(messages: dict[str, str], component: str, message: str | None) -> None:
    if message is None:
        messages.pop(component, None)
    else:
        messages[component] = message
