"""Opens a channel by its name. A library is imported only if a channel needs it."""

from adrwatch.alerts.channels.base import Channel
from adrwatch.config.settings import Settings
lazy from adrwatch.alerts.channels.email import EmailChannel
lazy from adrwatch.alerts.channels.http import WebhookChannel
lazy from adrwatch.alerts.channels.kafka import KafkaChannel
lazy from adrwatch.alerts.channels.slack import SlackChannel


def open_channel(name: str, settings: Settings) -> Channel:
    channel = settings.alerts.channels[name]
    if channel.type == "webhook":
        return WebhookChannel(channel)
    if channel.type == "slack":
        return SlackChannel(channel)
    if channel.type == "email":
        return EmailChannel(channel)

    return KafkaChannel(name, channel, settings)
