"""Topic names, creation and retention."""

from collections.abc import Collection
from contextlib import suppress

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import TopicAlreadyExistsError

from adrwatch.broker.client import (
    BrokerError,
    build_unavailable_error,
    is_permanent_error,
    open_admin_client,
)
from adrwatch.config.kafka import KafkaSettings
from adrwatch.config.settings import Settings
from adrwatch.config.sources import X_SOURCE
from adrwatch.core.errors import UserError

DAY_MS = 86_400_000


def get_topic_name(source: str, settings: Settings) -> str:
    """X has a topic of its own, because its text must expire sooner."""
    return f"{settings.kafka.topic}.{X_SOURCE}" if source == X_SOURCE else settings.kafka.topic


def ensure_topics(settings: Settings) -> None:
    """Create any topic that is missing. Existing ones are left as they are."""
    kafka = settings.kafka
    days = {
        get_topic_name(source, settings): settings.get_raw_retention_days(
            source, kafka.retention_days
        )
        for source in ("default", X_SOURCE)
    }
    try:
        with open_admin_client(settings) as admin:
            for name in days.keys() - set(admin.list_topics()):
                create_topic(admin, name, days[name], kafka)
    except BrokerError as error:
        if is_permanent_error(error.cause):
            raise UserError(f"Cannot use Kafka at {settings.broker}: {error}") from None
        raise build_unavailable_error(error, settings) from None


def create_topic(admin: KafkaAdminClient, name: str, days: float, kafka: KafkaSettings) -> None:
    retention = int(days * DAY_MS)
    # Kafka expires only whole segments, so they must be short for the bound to hold.
    configs = {"retention.ms": str(retention), "segment.ms": str(retention // 24)}
    options = {
        "num_partitions": kafka.partitions,
        "replication_factor": kafka.replicas or -1,
        "configs": configs,
    }
    with suppress(TopicAlreadyExistsError):
        admin.create_topics({name: options}, wait_for_metadata=True)


def fetch_retentions(settings: Settings, topics: Collection[str]) -> dict[str, int]:
    """Return `retention.ms` of each of `topics` that exists, or raise BrokerError."""
    retentions = {}
    with open_admin_client(settings) as admin:
        for topic in set(admin.list_topics()).intersection(topics):
            resource = ConfigResource(ConfigResourceType.TOPIC, topic, ["retention.ms"])
            configs = admin.describe_configs([resource], config_filter="all")
            retentions[topic] = int(configs["topic"][topic]["retention.ms"]["value"])
    return retentions
