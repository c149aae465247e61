"""The append-only trail of signal assessments."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict

from adrwatch.store.database import Database
from adrwatch.store.tables import assessments

AssessmentStatus = Literal["new", "under_review", "validated", "refuted"]


class PairKey(NamedTuple):
    """The flags distinguish a roll-up from the drug or term that has the same name."""

    drug: str
    reaction: str
    is_class: bool = False
    is_group: bool = False


class Assessment(msgspec.Struct):
    """An entry without `assessor` is automatic: a signal was first seen, or it has returned."""

    status: AssessmentStatus
    note: str
    assessor: str | None
    assessed_at: datetime
    post_count: int | None  # over all days and sources; None in a first-seen entry


type Trails = dict[PairKey, list[Assessment]]


def load_trails(database: Database) -> Trails:
    """Return the entries of each pair, oldest first."""
    with database.begin_read() as connection:
        return _read_trails(connection)


def are_trails_current(database: Database, trails: Trails) -> bool:
    """Return False if an entry has been appended or redacted since `trails` were loaded."""
    notes = [entry.note for trail in trails.values() for entry in trail]
    query = sa.select(assessments.c.note, sa.func.count()).group_by(assessments.c.note)
    with database.begin_read() as connection:
        return dict(connection.execute(query).all()) == Counter(notes)


def append_assessment(database: Database, key: PairKey, entry: Assessment) -> None:
    with database.begin_write() as connection:
        connection.execute(sa.insert(assessments), key._asdict() | asdict(entry))


def append_automatic_entries(
    database: Database, entries: Mapping[PairKey, Assessment], expected: Trails
) -> None:
    """Append each entry unless another writer has changed its pair's trail from `expected`."""
    with database.begin_write() as connection:
        current = _read_trails(connection)
        rows = [
            key._asdict() | asdict(entry)
            for key, entry in entries.items()
            if current.get(key) == expected.get(key)
        ]
        if rows:
            connection.execute(sa.insert(assessments), rows)


def _read_trails(connection: sa.Connection) -> Trails:
    query = sa.select(*assessments.c[*PairKey._fields, *Assessment.__struct_fields__])
    trails: Trails = {}
    for drug, reaction, is_class, is_group, *values in connection.execute(
        query.order_by(assessments.c.seq)
    ):
        key = PairKey(drug, reaction, is_class, is_group)
        trails.setdefault(key, []).append(Assessment(*values))
    return trails
