"""Publishes each alert to a Kafka topic as one message, keyed by its id."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec

from adrwatch.alerts.channels.base import Channel
from adrwatch.alerts.schema import VERSION, Alert
from adrwatch.broker.producer import TopicProducer
from adrwatch.broker.topics import get_topic_name
from adrwatch.config.alerts import KafkaChannelSettings
from adrwatch.config.kafka import KafkaSettings
from adrwatch.config.settings import Settings
from adrwatch.config.sources import X_SOURCE
from adrwatch.core.errors import UsageError

_HEADERS = [("content-type", b"application/json"), ("adrwatch-schema", b"alert.v%d" % VERSION)]


class KafkaChannel(Channel):
    max_count = 500

    def __init__(self, name: str, channel: KafkaChannelSettings, settings: Settings) -> None:
        if not (channel.broker or settings.broker):
            raise UsageError(
                f"Channel `{name}` requires `broker`, in its table or at the top level."
            )
        if channel.topic in (get_topic_name(source, settings) for source in ("default", X_SOURCE)):
            raise UsageError(f"Channel `{name}` must not use a topic for posts as its `topic`.")
        retention_source = (
            X_SOURCE if channel.text and X_SOURCE not in settings.findings_only else "default"
        )
        retention_days = settings.get_raw_retention_days(
            retention_source, settings.kafka.retention_days
        )
        if channel.broker and channel.broker != settings.broker:
            # The daemon's credentials must not be sent to another cluster.
            kafka_settings = KafkaSettings() if settings.broker else settings.kafka
            settings = settings.model_copy(
                update={"broker": channel.broker, "kafka": kafka_settings}
            )
        self.address = channel.topic
        self._producer = TopicProducer(settings, channel.topic, retention_days)
        self._executor = ThreadPoolExecutor(1, "alerts")  # an outage must not block a shared thread

    async def send(self, alerts: Sequence[Alert]) -> None:
        await asyncio.get_running_loop().run_in_executor(
            self._executor, self._publish_alerts, alerts
        )

    async def aclose(self) -> None:
        self._executor.submit(self._producer.close)
        self._executor.shutdown(wait=False)

    def _publish_alerts(self, alerts: Sequence[Alert]) -> None:
        messages = [(alert.id.encode(), msgspec.json.encode(alert)) for alert in alerts]
        self._producer.send_messages(messages, _HEADERS)
