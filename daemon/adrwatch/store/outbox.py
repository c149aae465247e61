"""The outbox's rows: writing them, reading them back with their posts, and counting them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from enum import StrEnum
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict

from adrwatch.store.batch import DrugRow, FindingRow, OutboxRow
from adrwatch.store.database import Database, build_insert
from adrwatch.store.post_rows import load_child_rows
from adrwatch.store.tables import alert_channels, alert_mutes, drugs, findings, outbox, posts

RETENTION_PERIOD = timedelta(days=30)

EntryType = Literal["post", "spike", "signal"]


class AlertState(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"  # passed the mute filter; may have failed attempts
    SENT = "sent"
    MUTED = "muted"
    WITHDRAWN = "withdrawn"  # its post was removed or rejected first
    FAILED = "failed"


UNSENT = outbox.c.state.in_([AlertState.WAITING, AlertState.SENDING])


class AlertPost(msgspec.Struct):
    """The fields of a post that an alert needs."""

    key: bytes
    text_hash: bytes
    source: str
    day: date
    dated: bool
    score: float
    serious: bool
    unlisted: bool
    marks: str
    model: str
    text: str | None
    drugs: list[str] = []
    findings: list[FindingRow] = []


class OutboxEntry(msgspec.Struct):
    """With neither a post nor a pair, it has been withdrawn."""

    post: AlertPost | None
    seq: int
    id: str
    rule: str
    type: EntryType
    created_at: datetime
    state: str
    attempts: int
    pair: dict[str, Any] | None


class Backlog(msgspec.Struct):
    """One channel's alert counts and last error."""

    counts: dict[str, int] = {}
    oldest_unsent: datetime | None = None
    error: str | None = None


def build_outbox_rows(
    type: EntryType,
    rule: str,
    channels: Iterable[str],
    about: bytes,
    at: datetime,
    *,
    key: bytes | None = None,
    pair: dict[str, Any] | None = None,
) -> list[OutboxRow]:
    """One alert's rows. Its id depends only on the rule and on what it is `about`."""
    digest = blake2b(f"{type} {rule} ".encode() + about, digest_size=16).hexdigest()
    return [OutboxRow(f"alert_{digest}", name, rule, type, key, pair, at, at) for name in channels]


def enqueue_alerts(connection: sa.Connection, rows: Sequence[OutboxRow]) -> None:
    """Insert `rows`. An existing alert is updated only if it was withdrawn."""
    if rows:
        statement = build_insert(connection, outbox)
        new_values = {name: statement.excluded[name] for name in ("state", "created_at", "due_at")}
        connection.execute(
            statement.on_conflict_do_update(
                index_elements=["id", "channel"],
                set_=new_values,
                where=outbox.c.state == AlertState.WITHDRAWN,
            ),
            list(map(asdict, rows)),
        )


def read_entries(connection: sa.Connection, query: sa.Select[Any]) -> list[OutboxEntry]:
    """Run a query for `outbox` rows, and give each its post unless that is gone or rejected."""
    rows = connection.execute(query).all()
    by_key = _load_alert_posts(connection, [row.post_key for row in rows if row.post_key])
    get_fields = attrgetter(*OutboxEntry.__struct_fields__[1:])
    return [OutboxEntry(by_key.get(row.post_key), *get_fields(row)) for row in rows]


def load_backlogs(database: Database) -> dict[str, Backlog]:
    """By channel, including any that is no longer configured."""
    by_state = sa.select(outbox.c.channel, outbox.c.state, sa.func.count())
    oldest = sa.select(outbox.c.channel, sa.func.min(outbox.c.created_at)).where(UNSENT)
    backlogs: dict[str, Backlog] = defaultdict(Backlog)
    with database.begin_read() as connection:
        for name, state, count in connection.execute(by_state.group_by("channel", "state")):
            backlogs[name].counts[state] = count
        for name, created_at in connection.execute(oldest.group_by("channel")):
            backlogs[name].oldest_unsent = created_at
        for row in connection.execute(sa.select(alert_channels)):
            backlogs[row.name].error = row.error
    return backlogs


def requeue_failed_alerts(database: Database, now: datetime) -> int:
    """Resume every channel, requeue the failed alerts, and return their count."""
    with database.begin_write() as connection:
        idle = sa.update(alert_channels).where(alert_channels.c.holder.is_(None))
        connection.execute(idle.values(busy_until=now, failures=0, gone=None))
        tried = sa.update(outbox).values(state=AlertState.SENDING, attempts=0, due_at=now)
        connection.execute(tried.where(outbox.c.state == AlertState.SENDING))
        return connection.execute(tried.where(outbox.c.state == AlertState.FAILED)).rowcount


def expire_alerts(database: Database, now: datetime) -> None:
    with database.begin_write() as connection:
        connection.execute(sa.delete(outbox).where(outbox.c.created_at < now - RETENTION_PERIOD))
        connection.execute(sa.delete(alert_mutes).where(alert_mutes.c.until < now))


def _load_alert_posts(connection: sa.Connection, keys: list[bytes]) -> dict[bytes, AlertPost]:
    columns = [posts.c[name] for name in AlertPost.__struct_fields__ if name in posts.c]
    query = sa.select(posts.c.seq, *columns).where(
        posts.c.key.in_(keys), posts.c.status != "rejected"
    )
    by_seq = {seq: AlertPost(*values) for seq, *values in connection.execute(query)}
    drug_rows = load_child_rows(connection, drugs, DrugRow, by_seq)
    finding_rows = load_child_rows(connection, findings, FindingRow, by_seq)
    for seq, post in by_seq.items():
        post.drugs = list(dict.fromkeys(drug.name for drug in drug_rows[seq]))
        post.findings = finding_rows[seq]
    return {post.key: post for post in by_seq.values()}
