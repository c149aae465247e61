"""An open, migrated database, as the pipeline uses it."""

from datetime import datetime

from adrwatch.config.settings import Settings
from adrwatch.core.outcome import OutcomeCounts
from adrwatch.store.batch import WriteBatch
from adrwatch.store.keys import load_keys
from adrwatch.store.migrate import open_database
from adrwatch.store.retention import delete_expired
from adrwatch.store.rows import RowBuilder
from adrwatch.store.writer import write_batch


class Store:
    """Every call blocks, and may raise UnavailableError."""

    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        self.database = open_database(settings.db, create=create)
        self.hasher, self.cipher = load_keys(self.database, settings)
        self.rows = RowBuilder(self.hasher, self.cipher, settings)
        self._settings = settings

    def commit_batch(self, batch: WriteBatch) -> OutcomeCounts:
        """Make `batch` durable, and count its flagged, failed and unreadable records."""
        return write_batch(self.database, batch)

    def delete_expired(self, now: datetime) -> None:
        """Delete the text, dead letters and tombstones that have expired at `now`."""
        delete_expired(self.database, self._settings, now)
