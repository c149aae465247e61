"""Detects corruption in a SQLite database file."""

from adrwatch.core.errors import UserError
from adrwatch.store.database import Database


def find_corruption(database: Database) -> str | None:
    """Read every page and index, and return SQLite's first error, or None if the file is intact."""
    try:
        with database.begin_read() as connection:
            result = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
    except UserError as error:
        if "malformed" not in str(error):
            raise
        return str(error)
    return None if result == "ok" else result.splitlines()[-1]
