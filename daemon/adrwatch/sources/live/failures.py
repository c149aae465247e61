"""The errors that end a connection, and the backoff for each. No message contains a secret."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import aiohttp

from adrwatch.core.retry import BackoffSchedule, parse_retry_after

Cause = Literal["closed", "silence", "behind", "network", "http", "rate_limit"]

MAX_RETRY_AFTER_SECONDS = 3600.0


class RetryableSourceError(Exception):
    """Retry after the backoff delay, or after `retry_after` seconds if that is longer."""

    def __init__(
        self, cause: Cause, detail: str, retry_after: float = 0, http_status: int | None = None
    ) -> None:
        super().__init__(detail)
        self.cause = cause
        self.retry_after = retry_after
        self.http_status = http_status


class SourcePausedError(Exception):
    """Do not reconnect for `seconds`."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


class FatalSourceError(Exception):
    """A retry cannot succeed until the settings or the account change."""


def classify_http_error(
    status: int, headers: Mapping[str, str]
) -> RetryableSourceError | FatalSourceError:
    if status == 402:
        return FatalSourceError("the account is out of credit (HTTP 402)")
    if status in (401, 403):
        return FatalSourceError(f"the service refused access (HTTP {status}). Check its `token`")
    delay = parse_retry_after(headers)
    if (
        delay is None
        and status == 429
        and (reset := headers.get("x-rate-limit-reset", "")).isdecimal()
    ):
        delay = int(reset) - time.time()
    cause: Cause = "rate_limit" if status == 429 else "http"
    return RetryableSourceError(
        cause, f"HTTP {status}", min(delay or 0, MAX_RETRY_AFTER_SECONDS), status
    )


@contextmanager
def translate_network_errors() -> Iterator[None]:
    """Convert aiohttp's errors to source errors. Their messages can quote request headers."""
    try:
        yield
    except aiohttp.ClientResponseError as error:
        raise classify_http_error(error.status, error.headers or {}) from None
    except TimeoutError:
        raise RetryableSourceError("silence", "no message arrived before the timeout") from None
    except (aiohttp.ClientError, OSError) as error:
        raise RetryableSourceError("network", f"network error ({type(error).__name__})") from None


@dataclass(frozen=True)
class ReconnectPolicy:
    """A service's backoff. A clean close and silence count as network errors."""

    network: BackoffSchedule = BackoffSchedule(1, 60)
    http: BackoffSchedule = BackoffSchedule(5, 320)
    rate_limit: BackoffSchedule = BackoffSchedule(60, 960)


class ReconnectBackoff:
    def __init__(self, policy: ReconnectPolicy) -> None:
        self._policy = policy
        self._failures: Counter[str] = Counter()

    def get_next_delay(self, failure: RetryableSourceError) -> float:
        kind = failure.cause if failure.cause in ("http", "rate_limit") else "network"
        schedule: BackoffSchedule = getattr(self._policy, kind)
        self._failures[kind] += 1
        return max(schedule.get_delay(self._failures[kind] - 1), failure.retry_after)

    def reset_failures(self) -> None:
        self._failures.clear()
