"""The browser sessions that were signed out, shared by all workers."""

from datetime import UTC, datetime

import sqlalchemy as sa

from adrwatch.store.database import Database, build_insert
from adrwatch.store.tables import revoked_sessions


def revoke_session(database: Database, session_id: str, expires_at: datetime) -> None:
    """Reject `session_id` until its cookie expires, and delete the expired revocations."""
    is_expired = revoked_sessions.c.expires_at < datetime.now(UTC)
    with database.begin_write() as connection:
        connection.execute(sa.delete(revoked_sessions).where(is_expired))
        statement = build_insert(connection, revoked_sessions).on_conflict_do_nothing()
        connection.execute(statement, {"id": session_id, "expires_at": expires_at})


def is_session_revoked(database: Database, session_id: str) -> bool:
    with database.begin_read() as connection:
        query = sa.select(sa.exists().where(revoked_sessions.c.id == session_id))
        return bool(connection.scalar(query))
