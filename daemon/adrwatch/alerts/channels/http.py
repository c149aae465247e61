"""The base class of HTTP channels, and the Standard Webhooks channel."""

from collections.abc import Sequence
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp
import msgspec
import standardwebhooks
from pydantic import SecretStr

from adrwatch.alerts.channels.base import Channel, DeliveryError
from adrwatch.alerts.schema import Alert
from adrwatch.config.alerts import WebhookSettings
from adrwatch.core.retry import parse_retry_after


class HttpChannel(Channel):
    def __init__(self, url: SecretStr) -> None:
        self.address = url.get_secret_value()
        self._session: aiohttp.ClientSession | None = None

    async def post_json(self, body: bytes, headers: dict[str, str]) -> None:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                headers={"Content-Type": "application/json", "User-Agent": "adrwatch"}
            )
        request = self._session.post(
            self.address, data=body, headers=headers, allow_redirects=False
        )
        async with request as response:
            if not 200 <= response.status < 300:
                raise DeliveryError(
                    f"the receiver returned HTTP {response.status}",
                    retry_after=parse_retry_after(response.headers) or 0,
                    gone=response.status == HTTPStatus.GONE,
                )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class WebhookChannel(HttpChannel):
    def __init__(self, settings: WebhookSettings) -> None:
        super().__init__(settings.url)
        self._signer = standardwebhooks.Webhook(settings.secret.get_secret_value())

    async def send(self, alerts: Sequence[Alert]) -> None:
        (alert,) = alerts
        body, now = msgspec.json.encode(alert), datetime.now(UTC)
        headers = {
            "webhook-id": alert.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(alert.id, now, body.decode()),
        }
        await self.post_json(body, headers)
