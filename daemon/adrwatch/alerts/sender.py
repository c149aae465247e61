"""Sends one channel's alerts. Each channel has its own sender, so none blocks another."""

import asyncio
import logging
import random
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta
from hashlib import blake2b

from adrwatch.alerts.channels.base import DeliveryError, deliver_alerts
from adrwatch.alerts.channels.registry import open_channel
from adrwatch.alerts.muting import MuteFilter
from adrwatch.alerts.payload import build_alert, get_base_url
from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.core.errors import UnavailableError
from adrwatch.core.retry import BackoffSchedule, retry_while_unavailable
from adrwatch.store.database import Database
from adrwatch.store.leases import ChannelLease, ChannelQueue, DeliveryFailure
from adrwatch.store.outbox import AlertState, OutboxEntry
from adrwatch_models.lexicon import Lexicon

POLL_SECONDS = 0.5
GAUGE_INTERVAL_SECONDS = 5
# No send starts later in a lease than this, which bounds the staleness of its post.
LEASE_SEND_SECONDS = 2
MIN_LEASE_ENTRIES = 100
MAX_PAUSE_SECONDS = 60  # the maximum backoff of a channel, unless Retry-After is longer
MAX_RETRY_SECONDS = 3600  # the maximum backoff of one alert

log = logging.getLogger(__name__)


class AlertSender:
    def __init__(self, name: str, settings: Settings, database: Database, lexicon: Lexicon) -> None:
        self._name = name
        self._settings = settings.alerts
        self._with_text = settings.alerts.channels[name].text
        self._base_url = get_base_url(settings)
        self._channel = channel = open_channel(name, settings)
        self._queue = ChannelQueue(
            database,
            name,
            address=blake2b(channel.address.encode(), digest_size=8).hexdigest(),
            group_wait=timedelta(seconds=channel.group_seconds),
            max_count=max(channel.max_count, MIN_LEASE_ENTRIES),
            entry_filter=MuteFilter(settings, name, lexicon),
        )
        for state in (AlertState.SENT, AlertState.MUTED, AlertState.WITHDRAWN, AlertState.FAILED):
            metrics.ALERTS.labels(name, state)
        metrics.ALERT_FAILURES.labels(name)

    async def run(self) -> None:
        """Run until cancelled, retrying during an outage of the database or the receiver."""
        gauges_updated_at = -float(GAUGE_INTERVAL_SECONDS)
        async with aclosing(self._channel):
            while True:
                had_lease = await retry_while_unavailable(
                    lambda: self.send_due_alerts(datetime.now(UTC))
                )
                if time.monotonic() - gauges_updated_at > GAUGE_INTERVAL_SECONDS:
                    gauges_updated_at = time.monotonic()
                    with suppress(UnavailableError):
                        await self._update_gauges()
                if not had_lease:
                    await asyncio.sleep(POLL_SECONDS)

    async def send_due_alerts(self, now: datetime) -> bool:
        """Send the alerts due at `now`. Return False if none is due or the lease is held."""
        start_time = time.monotonic()

        def get_time() -> datetime:
            return now + timedelta(seconds=time.monotonic() - start_time)

        lease = await asyncio.to_thread(self._queue.acquire_lease, now)
        if lease is None:
            return False
        for state, alert_count in lease.dropped.items():
            metrics.ALERTS.labels(self._name, state).inc(alert_count)
        send_deadline = time.monotonic() + LEASE_SEND_SECONDS
        try:
            for start in range(0, len(lease.entries), self._channel.max_count):
                group = lease.entries[start : start + self._channel.max_count]
                try:
                    await self._send_group(group, lease)
                except DeliveryError as error:
                    lease.failure = self._record_failure(group, lease, error, get_time())
                if lease.failure or time.monotonic() > send_deadline:
                    break
        finally:  # also on cancellation, or the alerts just sent would be sent again
            await retry_while_unavailable(
                lambda: asyncio.to_thread(self._queue.release_lease, lease, get_time())
            )
        return True

    async def _send_group(self, group: Sequence[OutboxEntry], lease: ChannelLease) -> None:
        alerts = [build_alert(entry, self._base_url, with_text=self._with_text) for entry in group]
        await deliver_alerts(self._channel, alerts)
        lease.sent += (entry.seq for entry in group)
        metrics.ALERTS.labels(self._name, AlertState.SENT).inc(len(group))
        for entry in group:
            delay_seconds = time.time() - entry.created_at.timestamp()
            metrics.ALERT_DELAY_SECONDS.labels(self._name).observe(max(delay_seconds, 0))

    def _record_failure(
        self, group: Sequence[OutboxEntry], lease: ChannelLease, error: DeliveryError, now: datetime
    ) -> DeliveryFailure:
        """Back off both the channel and the alerts, so that a rejected alert blocks no other."""
        pause = self._compute_backoff(0 if lease.sent else lease.failures, MAX_PAUSE_SECONDS)
        pause = max(pause, timedelta(seconds=min(error.retry_after, MAX_RETRY_SECONDS)))
        retry_at = now + self._compute_backoff(
            min(entry.attempts for entry in group), MAX_RETRY_SECONDS
        )
        # `group_wait` does not count towards the timeout.
        timeout = timedelta(hours=self._settings.give_up_hours) + self._queue.group_wait
        expired_seqs = [entry.seq for entry in group if now - entry.created_at > timeout]
        metrics.ALERT_FAILURES.labels(self._name).inc()
        metrics.ALERTS.labels(self._name, AlertState.FAILED).inc(len(expired_seqs))
        if error.gone:
            remediation = (
                "It is disabled until its address changes, or `adrwatch alerts --retry` is run"
            )
            log.error("Channel %s: %s. %s.", self._name, error, remediation)
        else:
            pause_seconds = pause.total_seconds()
            log.warning("Channel %s: %s. Pausing for %.1f s.", self._name, error, pause_seconds)
        if expired_seqs:
            log.error(
                "Channel %s: %d alerts failed after `give_up_hours`.", self._name, len(expired_seqs)
            )
        retries = dict.fromkeys((entry.seq for entry in group), retry_at)
        return DeliveryFailure(str(error), retries, expired_seqs, now + pause, error.gone)

    def _compute_backoff(self, failure_count: int, max_seconds: float) -> timedelta:
        schedule = BackoffSchedule(self._settings.retry_seconds, max_seconds)
        return timedelta(seconds=schedule.get_delay(failure_count) * random.uniform(1, 1.25))

    async def _update_gauges(self) -> None:
        unsent_count, since, is_failing = await asyncio.to_thread(self._queue.count_unsent)
        overdue = datetime.now(UTC) - since - self._queue.group_wait if since else timedelta()
        metrics.ALERTS_UNSENT.labels(self._name).set(unsent_count)
        metrics.ALERT_OVERDUE_SECONDS.labels(self._name).set(max(overdue.total_seconds(), 0))
        metrics.ALERT_CHANNEL_UP.labels(self._name).set(not is_failing)
