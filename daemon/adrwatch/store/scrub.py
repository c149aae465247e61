"""Removes erased text from the files of a SQLite database. See file_scrubber.py for the method."""

import secrets
import subprocess
import sys
from importlib.resources import files

import sqlalchemy as sa

from adrwatch.core.errors import UnavailableError
from adrwatch.store.database import Database
from adrwatch.store.state import get_value, set_value
from adrwatch.store.tables import state

_PENDING_KEY = "scrub_owed"
_SCRUBBER_PATH = files("adrwatch.store") / "file_scrubber.py"


def request_scrub(connection: sa.Connection) -> None:
    """Call in each transaction that removes text, so that the request survives a crash."""
    if connection.dialect.name == "sqlite":
        set_value(connection, _PENDING_KEY, secrets.token_hex(8))


def scrub_if_pending(database: Database, timeout: float = 10) -> None:
    """Scrub the files if text has been erased since the last scrub. This reads the whole file.

    Raise UnavailableError if other transactions block one step for `timeout` seconds.
    """
    with database.begin_read() as connection:
        request_id = get_value(connection, _PENDING_KEY)
    if not request_id:
        return
    command = [sys.executable, "-I", str(_SCRUBBER_PATH), str(database.path), str(timeout)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip() or f"the scrubber exited with status {result.returncode}"
        raise UnavailableError(f"The database is unavailable: {cause}")
    with database.begin_write() as connection:
        if get_value(connection, _PENDING_KEY) == request_id:
            connection.execute(sa.delete(state).where(state.c.name == _PENDING_KEY))
