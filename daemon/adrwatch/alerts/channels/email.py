"""Sends plain-text digests by e-mail. No header contains data from a post."""

import logging
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate
from hashlib import blake2b

import aiosmtplib

from adrwatch.alerts.channels import digest
from adrwatch.alerts.channels.base import Channel, DeliveryError
from adrwatch.alerts.payload import TEXT_CHARS, collapse_to_line
from adrwatch.alerts.schema import Alert
from adrwatch.config.alerts import EmailSettings

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}

log = logging.getLogger(__name__)


class EmailChannel(Channel):
    max_count = 1_000

    def __init__(self, settings: EmailSettings) -> None:
        self._settings = settings
        self.address = settings.host
        self.group_seconds = settings.group_seconds

    async def send(self, alerts: Sequence[Alert]) -> None:
        settings = self._settings
        try:
            rejected_recipients, _ = await aiosmtplib.send(
                self._build_message(alerts),
                hostname=settings.host,
                port=settings.port or _PORTS[settings.tls],
                use_tls=settings.tls == "implicit",
                start_tls=settings.tls == "starttls",
                username=settings.username,
                password=settings.password.get_secret_value() if settings.password else None,
            )
        except aiosmtplib.SMTPResponseException as error:
            raise DeliveryError(f"the mail server returned SMTP {error.code}") from None
        except aiosmtplib.SMTPException as error:
            if "starttls" in error.message.lower():
                raise DeliveryError(
                    "the mail server does not support STARTTLS; check `tls`"
                ) from None
            raise
        if rejected_recipients:  # a retry would send the digest to the other recipients again
            log.error("The mail server rejected a digest for %s.", ", ".join(rejected_recipients))

    def _build_message(self, alerts: Sequence[Alert]) -> EmailMessage:
        id_hash = blake2b(" ".join(sorted(alert.id for alert in alerts)).encode(), digest_size=16)
        message = EmailMessage()
        message["From"] = self._settings.sender
        message["To"] = ", ".join(self._settings.to)
        message["Subject"] = digest.format_title(alerts)
        message["Date"] = formatdate()
        message["Message-ID"] = (
            f"<{id_hash.hexdigest()}@{self._settings.sender.rpartition('@')[2]}>"
        )
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(render_email(alerts), cte="quoted-printable")
        return message


def render_email(alerts: Sequence[Alert]) -> str:
    lines = []
    for group in digest.group_alerts(alerts):
        lines.append(digest.format_heading(group))
        for alert in group:
            lines += [f"  - {digest.format_details(alert)}", f"    {alert.link}"]
            if alert.post and alert.post.text:
                lines.append(f"    > {collapse_to_line(alert.post.text, TEXT_CHARS)}")
        lines.append("")
    return "\n".join([*lines, "These are leads to read, not cases or evidence of cause."])
