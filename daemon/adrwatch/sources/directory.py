"""Watches a directory, and reads each file once after its size and mtime are stable."""

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

from adrwatch.config.sources import DirectorySettings, FileOptions
from adrwatch.core.crashes import CRASH_REASON, revert_on_shutdown
from adrwatch.core.errors import UsageError
from adrwatch.core.post import Batch, UnreadableRecord
from adrwatch.sources.base import Sink, Source, SourceState
from adrwatch.sources.files import read_files
from adrwatch.sources.registry import SourceContext

log = logging.getLogger(__name__)

MAX_CRASH_COUNT = 3  # while one file is parsed; its unread part is then skipped
_TEMPORARY_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".download", "~")
_HIDDEN_PREFIXES = (".", "~$", "Thumbs.db", "desktop.ini")


def build(settings: DirectorySettings, context: SourceContext) -> Source:
    if not settings.path or not settings.path.expanduser().is_dir():
        raise UsageError("Setting `sources.folder.path` must be an existing directory.")
    path, batch_size = settings.path.expanduser(), context.settings.batch_size
    return DirectorySource(path, settings, settings.settle_seconds, batch_size, settings.alert)


class _ReaderGuard:
    """Counts, by file version, the crashes that occur while a batch is parsed."""

    def __init__(self, state: SourceState, key: str, crash_counts: dict[str, int]) -> None:
        self._state, self._key = state, key
        self.crash_counts = crash_counts

    async def read_batch(self, batches: Iterator[Batch], version: str) -> Batch | None:
        counts = self.crash_counts
        async with revert_on_shutdown(self.save_counts):
            await self._state.save(self._key, counts | {version: counts.get(version, 0) + 1})
            batch = await asyncio.to_thread(next, batches, None)
        await self.save_counts()
        return batch

    async def save_counts(self) -> None:
        await self._state.save(self._key, self.crash_counts)


class DirectorySource:
    """Never moves or modifies a file. A modified file is read again, which is idempotent."""

    def __init__(
        self,
        path: Path,
        options: FileOptions,
        settle_seconds: float,
        batch_size: int,
        alert: bool = False,
    ) -> None:
        self._path, self._options, self._alert = path, options, alert
        self._settle_seconds, self._batch_size = settle_seconds, batch_size
        self._first_seen: dict[str, float] = {}
        self._logged_errors: set[str] = set()
        # The checkpoint of a file with errors includes the options, so changing them retries it.
        options_json = options.model_dump_json(include=set(FileOptions.model_fields))
        self._error_suffix = "!" + _hash_text(options_json)

    async def run(self, sink: Sink, state: SourceState) -> None:
        key = f"folder:{_hash_text(str(self._path.resolve()))}"
        checkpoints = set(await state.load(key) or ())
        crashes_key = f"{key}:crashes"
        guard = _ReaderGuard(state, crashes_key, await state.load(crashes_key) or {})
        log.info("Watching %s.", self._path)
        while True:
            present = await asyncio.to_thread(self._list_files)
            for version, path in self._select_stable_files(present):
                if version in checkpoints or version + self._error_suffix in checkpoints:
                    continue
                if checkpoint := await self._ingest_file(path, version, sink, guard):
                    checkpoints = {
                        old for old in checkpoints if old.partition("!")[0] in present
                    } | {checkpoint}
                    await state.save(key, sorted(checkpoints))
                    if guard.crash_counts.pop(version, None):
                        await guard.save_counts()
            await asyncio.sleep(min(self._settle_seconds / 2, 2))

    def _list_files(self) -> dict[str, Path]:
        try:
            paths = sorted(self._path.iterdir())
        except OSError as error:
            self._log_error_once(f"Cannot list {self._path}: {error.strerror}")
            return {}
        return {
            version: path
            for path in paths
            if not path.name.startswith(_HIDDEN_PREFIXES)
            and not path.name.lower().endswith(_TEMPORARY_SUFFIXES)
            if (version := _get_file_version(path))
        }

    def _select_stable_files(self, present: dict[str, Path]) -> list[tuple[str, Path]]:
        """Use the local clock: a copy can keep an old mtime, and a file server's clock can skew."""
        now = time.monotonic()
        self._first_seen = {version: self._first_seen.get(version, now) for version in present}
        return [
            item
            for item in present.items()
            if now - self._first_seen[item[0]] >= self._settle_seconds
        ]

    async def _ingest_file(
        self, path: Path, version: str, sink: Sink, guard: _ReaderGuard
    ) -> str | None:
        """Return the file's checkpoint, or None if it must be retried."""
        if _get_file_version(path) != version:  # it changed while an earlier file was being read
            return None
        if guard.crash_counts.get(version, 0) >= MAX_CRASH_COUNT:
            log.error("%s: %s. The rest of the file is skipped.", path, CRASH_REASON)
            await sink(Batch(unreadable=[UnreadableRecord(b"", CRASH_REASON, str(path))]))
            return version + self._error_suffix
        skipped: Counter[str] = Counter()
        record_count = unreadable_count = 0
        batches = read_files([path], self._batch_size, options=self._options, skipped=skipped)
        while True:
            try:
                batch = await guard.read_batch(batches, version)
            except UsageError as error:
                self._log_error_once(str(error))
                return None
            if batch is None:
                break
            if _get_file_version(path) != version:  # the last line read may be half written
                return None
            for item in batch.unreadable[: max(0, 10 - unreadable_count)]:
                log.warning("%s: %s", item.origin, item.reason)
            await sink(batch.set_raise_alerts(self._alert))
            record_count += len(batch)
            unreadable_count += len(batch.unreadable)
        summary = "Read %s: %d records, %d of them unreadable, and %d rows without a post."
        log.info(summary, path, record_count, unreadable_count, skipped.total())
        return version + self._error_suffix if unreadable_count else version

    def _log_error_once(self, message: str) -> None:
        if message not in self._logged_errors:
            self._logged_errors.add(message)
            log.error("%s. Retrying.", message)


def _get_file_version(path: Path) -> str | None:
    """Return a hash of the name, size and mtime, or None if `path` is not a regular file."""
    try:
        status = path.stat()
        identity = f"{path.name}/{status.st_size}/{status.st_mtime_ns}"
        return _hash_text(identity) if path.is_file() else None
    except OSError:
        return None


def _hash_text(text: str) -> str:
    return blake2b(os.fsencode(text), digest_size=8).hexdigest()
