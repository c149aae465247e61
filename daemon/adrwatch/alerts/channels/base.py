"""The interface that every alert channel implements."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

from adrwatch.alerts.schema import Alert

TIMEOUT_SECONDS = 20


class DeliveryError(Exception):
    """The message is logged and stored, so it must not contain a URL, secret or response body."""

    def __init__(self, reason: str, *, retry_after: float = 0, gone: bool = False) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.gone = gone


class Channel(ABC):
    """The constructor opens no connection."""

    address: str  # of the receiver; it may be a secret
    max_count = 1  # the maximum number of alerts per call of `send`
    group_seconds = 0.0  # the delay for which alerts are collected into one group

    @abstractmethod
    async def send(self, alerts: Sequence[Alert]) -> None:
        """Return once the receiver has accepted all `alerts`. Never blocks the event loop."""

    async def aclose(self) -> None:  # noqa: B027
        """Close any open connection."""


async def deliver_alerts(channel: Channel, alerts: Sequence[Alert]) -> None:
    """Send `alerts` within TIMEOUT_SECONDS. Raise DeliveryError on any failure."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await channel.send(alerts)
    except DeliveryError:
        raise
    except TimeoutError:
        raise DeliveryError(f"the receiver timed out after {TIMEOUT_SECONDS} s") from None
    except Exception as error:
        # A library's message can quote the URL, and a webhook URL is a credential.
        error_type = type(error.__cause__ or error).__name__
        raise DeliveryError(f"sending failed with {error_type}") from None
