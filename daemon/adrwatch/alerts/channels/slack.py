"""Sends alerts to a Slack incoming webhook, or to a service with the same format."""

import html
import re
from collections.abc import Sequence

import msgspec

from adrwatch.alerts.channels import digest
from adrwatch.alerts.channels.http import HttpChannel
from adrwatch.alerts.payload import collapse_to_line
from adrwatch.alerts.schema import Alert
from adrwatch.config.alerts import SlackSettings

MAX_MESSAGE_CHARS = 3_500  # Slack splits a message at 4,000
MAX_GROUP_ALERTS = 3
QUOTED_CHARS = 280

# Chat services link URLs and host names even in a code span, and some notify on @names.
_LINK_TRIGGER = re.compile(r"(?<=[@.])(?=[^\W\d])|(?<=:)(?=\S)")


class SlackChannel(HttpChannel):
    max_count = 1_000

    def __init__(self, settings: SlackSettings) -> None:
        super().__init__(settings.url)
        self.group_seconds = settings.group_seconds

    async def send(self, alerts: Sequence[Alert]) -> None:
        message = {"text": render_message(alerts), "unfurl_links": False, "unfurl_media": False}
        await self.post_json(msgspec.json.encode(message), {})


def render_message(alerts: Sequence[Alert]) -> str:
    groups = digest.group_alerts(alerts)
    text, omitted_count = f"*{digest.format_title(alerts)}*", sum(map(len, groups))
    is_full = False
    for group in groups:
        for index, alert in enumerate(group[:MAX_GROUP_ALERTS]):
            item = f"\n\n{digest.format_heading(group, escape_text)}" * (index == 0) + _format_item(
                alert
            )
            is_full = is_full or ("\n" in text and len(text) + len(item) > MAX_MESSAGE_CHARS)
            if not is_full:
                text, omitted_count = text + item, omitted_count - 1
    return text + f"\n\nAnd {omitted_count:,} more on the review page." * (omitted_count > 0)


def escape_text(text: str) -> str:
    """Return `text` as a one-line code span, which cannot add formatting, links or mentions."""
    sanitized = _LINK_TRIGGER.sub("\u200b", collapse_to_line(text, QUOTED_CHARS).replace("`", "'"))
    return f"`{html.escape(sanitized, quote=False) or ' '}`"


def _format_item(alert: Alert) -> str:
    details = digest.format_details(alert, escape_text)
    line = f"\n• <{html.escape(alert.link, quote=False)}|Review>: {details}"
    return f"{line}\n    {escape_text(alert.post.text)}" if alert.post and alert.post.text else line
