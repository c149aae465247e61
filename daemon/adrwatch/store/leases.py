"""Leases on alert channels. They are held in the database, so only one worker sends at a time."""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

import sqlalchemy as sa

from adrwatch.store.database import Database, build_insert, split_chunks
from adrwatch.store.outbox import UNSENT, AlertState, OutboxEntry, read_entries
from adrwatch.store.tables import alert_channels, alert_mutes, outbox

LEASE_DURATION = timedelta(seconds=60)  # far above the maximum duration of a send


class EntryFilter(Protocol):
    """The interface of `alerts.muting.MuteFilter`."""

    def list_subjects(self, entry: OutboxEntry) -> list[bytes]: ...

    def admit_entry(
        self, entry: OutboxEntry, muted: dict[bytes, datetime], now: datetime
    ) -> bool: ...


@dataclass
class DeliveryFailure:
    """A failed attempt and its retry schedule."""

    error: str
    retries: dict[int, datetime]  # by `seq`
    given_up: list[int]
    pause_until: datetime
    gone: bool


@dataclass
class ChannelLease:
    holder: str
    failures: int  # consecutive failures of the channel
    entries: list[OutboxEntry] = field(default_factory=list)
    dropped: Counter[AlertState] = field(default_factory=Counter)
    # Filled in by the sender.
    sent: list[int] = field(default_factory=list)
    failure: DeliveryFailure | None = None


@dataclass
class ChannelQueue:
    """One channel's part of the outbox. Every call blocks, and may raise UnavailableError."""

    database: Database
    name: str
    address: str  # a hash that changes with the receiver, which re-enables the channel after a 410
    group_wait: timedelta
    max_count: int
    entry_filter: EntryFilter

    def acquire_lease(self, now: datetime) -> ChannelLease | None:
        """Return None, without a write, if nothing is due or another worker holds the lease."""
        with self.database.begin_read() as connection:
            if not self._is_due(connection, now):
                return None
        with self.database.begin_write() as connection:
            if not self._is_due(connection, now):
                return None
            columns = {"holder": secrets.token_hex(8), "busy_until": now + LEASE_DURATION}
            statement = build_insert(connection, alert_channels).values(name=self.name, **columns)
            statement = statement.on_conflict_do_update(index_elements=["name"], set_=columns)
            held = statement.returning(alert_channels.c.holder, alert_channels.c.failures)
            lease = ChannelLease(*connection.execute(held).one())
            self._load_entries(connection, lease, now)
        return lease

    def release_lease(self, lease: ChannelLease, now: datetime) -> None:
        """Record the outcome of `lease`. Entries that were not attempted stay due."""
        channel_values: dict[str, object] = {"holder": None, "busy_until": now}
        if lease.sent:
            channel_values |= {"failures": 0, "error": None, "gone": None}
        with self.database.begin_write() as connection:
            _set_state(connection, lease.sent, AlertState.SENT)
            if failure := lease.failure:
                _set_state(connection, failure.given_up, AlertState.FAILED)
                for seq, due_at in failure.retries.items():
                    again = sa.update(outbox).values(due_at=due_at, attempts=outbox.c.attempts + 1)
                    connection.execute(again.where(outbox.c.seq == seq))
                channel_values |= {
                    "busy_until": failure.pause_until,
                    "failures": 1 if lease.sent else lease.failures + 1,
                    "error": failure.error,
                    "gone": self.address if failure.gone else None,
                }
            is_holder = (alert_channels.c.name == self.name) & (
                alert_channels.c.holder == lease.holder
            )
            connection.execute(sa.update(alert_channels).where(is_holder).values(channel_values))

    def count_unsent(self) -> tuple[int, datetime | None, bool]:
        """Return the unsent count, the oldest one's time, and whether the last attempt failed."""
        waiting = sa.select(sa.func.count(), sa.func.min(outbox.c.created_at))
        error = sa.select(alert_channels.c.error).where(alert_channels.c.name == self.name)
        with self.database.begin_read() as connection:
            count, since = connection.execute(
                waiting.where(outbox.c.channel == self.name, UNSENT)
            ).one()
            return count, since, connection.scalar(error) is not None

    def _is_due(self, connection: sa.Connection, now: datetime) -> bool:
        is_blocked = (alert_channels.c.busy_until > now) | (alert_channels.c.gone == self.address)
        ready = self._select_due(AlertState.SENDING, now).exists()
        grouped = self._select_due(AlertState.WAITING, now - self.group_wait).exists()
        free = ~sa.exists().where(alert_channels.c.name == self.name, is_blocked)
        return bool(connection.scalar(sa.select(free & (ready | grouped))))

    def _select_due(self, state: AlertState, by: datetime) -> sa.Select[tuple[object, ...]]:
        conditions = outbox.c.channel == self.name, outbox.c.state == state, outbox.c.due_at <= by
        return sa.select(outbox).where(*conditions).order_by(outbox.c.due_at, outbox.c.seq)

    def _load_entries(self, connection: sa.Connection, lease: ChannelLease, now: datetime) -> None:
        due = read_entries(
            connection, self._select_due(AlertState.SENDING, now).limit(self.max_count)
        )
        due += read_entries(
            connection, self._select_due(AlertState.WAITING, now).limit(self.max_count - len(due))
        )
        withdrawn = [entry.seq for entry in due if not (entry.post or entry.pair)]
        due = [entry for entry in due if entry.post or entry.pair]
        muted = self._apply_mutes(
            connection, [e for e in due if e.state == AlertState.WAITING], now
        )
        lease.entries = [entry for entry in due if entry.seq not in muted]
        _set_state(
            connection,
            (e.seq for e in lease.entries if e.state == AlertState.WAITING),
            AlertState.SENDING,
        )
        for state, seqs in ((AlertState.WITHDRAWN, withdrawn), (AlertState.MUTED, list(muted))):
            _set_state(connection, seqs, state)
            lease.dropped[state] = len(seqs)

    def _apply_mutes(
        self, connection: sa.Connection, new: list[OutboxEntry], now: datetime
    ) -> set[int]:
        subjects = list(
            {subject for entry in new for subject in self.entry_filter.list_subjects(entry)}
        )
        active = sa.select(alert_mutes).where(alert_mutes.c.until > now)
        before = {
            row.subject: row.until
            for chunk in split_chunks(subjects)
            for row in connection.execute(active.where(alert_mutes.c.subject.in_(chunk)))
        }
        after = before.copy()
        muted = {entry.seq for entry in new if not self.entry_filter.admit_entry(entry, after, now)}
        if added := [{"subject": each, "until": after[each]} for each in after.keys() - before]:
            statement = build_insert(connection, alert_mutes)
            later = {"until": statement.excluded.until}
            connection.execute(
                statement.on_conflict_do_update(index_elements=["subject"], set_=later), added
            )
        return muted


def _set_state(connection: sa.Connection, seqs: Iterable[int], state: AlertState) -> None:
    for chunk in split_chunks(seqs):
        connection.execute(sa.update(outbox).where(outbox.c.seq.in_(chunk)).values(state=state))
