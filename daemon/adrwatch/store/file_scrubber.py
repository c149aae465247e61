"""Zeroes the remains of deleted rows in a SQLite database: `file_scrubber.py PATH TIMEOUT`.

`secure_delete` zeroes a deleted row, but not two kinds of earlier copy: frames of the write-ahead
log (WAL), and bytes that b-tree rebalancing leaves in a page's unallocated region. VACUUM removes
both, but holds the write lock while it rewrites every page. This program zeroes those regions in
the file. SQLite never interprets them, so a concurrent read or an interrupted write is harmless.
The formats are defined at https://sqlite.org/fileformat.html.

It must be a separate process: closing a file releases every POSIX lock that the process has on it.
"""

import os
import sqlite3
import struct
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path

_PAGE_HEADER = struct.Struct(">B2xHH")  # page type, cell count, offset of the cell content
_HEADER_SIZE_BY_PAGE_TYPE = {2: 12, 5: 12, 10: 8, 13: 8}
# Other pages start with a page number, whose first byte is 0 or 1 up to twice this page count.
_MAX_PAGE_COUNT = 2**24
_WAL_HEADER_SIZE = 32
_FRAME_HEADER_SIZE = 24
_READER_TIMEOUT_SECONDS = 0.2  # the longest wait for a reader while the write lock is held
_RETRY_INTERVAL_SECONDS = 0.1  # SQLite's longest polling interval, so a waiting writer proceeds


class FileScrubber:
    def __init__(self, path: Path, timeout: float, resources: ExitStack) -> None:
        def open_connection(busy_timeout: float) -> sqlite3.Connection:
            connection = sqlite3.connect(path, timeout=busy_timeout, autocommit=True)
            return resources.enter_context(closing(connection))

        self._timeout = timeout
        self._wal_path = f"{path.resolve()}-wal"
        self._descriptor = os.open(path, os.O_RDWR)
        resources.callback(os.close, self._descriptor)  # after the connections
        self._writer, self._reader = open_connection(timeout), open_connection(timeout)
        self._checkpointer = open_connection(_READER_TIMEOUT_SECONDS)
        self._page_size = self._read_pragma("page_size")
        self._changed_pages: set[int] = set()

    def scrub_files(self) -> None:
        self._wait_until(self._try_truncate_wal)
        # The pointer-map pages of `auto_vacuum` can also start with a b-tree page type.
        if self._read_pragma("auto_vacuum") or self._read_pragma("page_count") > _MAX_PAGE_COUNT:
            self._writer.execute("VACUUM")
        else:
            self._zero_all_pages()
        self._wait_until(self._try_truncate_wal)

    def _zero_all_pages(self) -> None:
        # No checkpoint changes the file while the reader's snapshot equals it. Writers use the WAL.
        self._wait_until(self._try_freeze_file)
        page_count = self._read_pragma("page_count")
        self._writer.execute("ROLLBACK")
        self._zero_pages(range(1, page_count + 1))

        # They may have copied a page before it was zeroed, so the pages in the WAL are repeated.
        self._wait_until(self._try_freeze_file)
        self._zero_pages(self._changed_pages)
        # A commit invalidates the page cache of every other connection.
        self._writer.execute(f"PRAGMA user_version = {self._read_pragma('user_version')}")
        self._writer.execute("COMMIT")
        os.fsync(self._descriptor)

    def _try_freeze_file(self) -> bool:
        """If True, the write lock is held, and the file equals the reader's snapshot."""
        self._lock_and_renew_snapshot()
        self._writer.execute("ROLLBACK")
        self._try_checkpoint("PASSIVE")  # most of the copying, outside the write lock
        self._lock_and_renew_snapshot()
        deadline = time.monotonic() + _READER_TIMEOUT_SECONDS
        while not self._try_checkpoint("PASSIVE"):
            if time.monotonic() > deadline:
                self._writer.execute("ROLLBACK")
                return False
            time.sleep(0.005)
        return True

    def _lock_and_renew_snapshot(self) -> None:
        """The previous snapshot has kept writers from overwriting the frames added since."""
        self._writer.execute("BEGIN IMMEDIATE")
        with open(self._wal_path, "rb") as wal:
            frame_size = _FRAME_HEADER_SIZE + self._page_size
            for offset in range(_WAL_HEADER_SIZE, wal.seek(0, os.SEEK_END), frame_size):
                self._changed_pages.add(int.from_bytes(os.pread(wal.fileno(), 4, offset)))
        if self._reader.in_transaction:
            self._reader.execute("ROLLBACK")
        self._reader.executescript("BEGIN; SELECT count(*) FROM sqlite_schema")

    def _zero_pages(self, page_numbers: Iterable[int]) -> None:
        for number in filter(None, page_numbers):
            offset = (number - 1) * self._page_size
            page = os.pread(self._descriptor, self._page_size, offset)
            if page and page[0] in _HEADER_SIZE_BY_PAGE_TYPE:
                page_type, cell_count, end = _PAGE_HEADER.unpack_from(page)
                start = _HEADER_SIZE_BY_PAGE_TYPE[page_type] + 2 * cell_count
                region = page[start : end or len(page)]
                if region != (zeros := bytes(len(region))):
                    os.pwrite(self._descriptor, zeros, offset + start)

    def _try_truncate_wal(self) -> bool:
        if self._reader.in_transaction:
            self._reader.execute("ROLLBACK")
        self._try_checkpoint("PASSIVE")  # TRUNCATE holds the write lock while it copies
        return self._try_checkpoint("TRUNCATE")

    def _try_checkpoint(self, mode: str) -> bool:
        """Return whether every frame of the WAL has been copied to the file."""
        cursor = self._checkpointer.execute(f"PRAGMA wal_checkpoint({mode})")
        is_busy, frame_count, copied_count = cursor.fetchone()
        return bool(not is_busy and frame_count == copied_count >= 0)

    def _read_pragma(self, name: str) -> int:
        return int(self._writer.execute(f"PRAGMA {name}").fetchone()[0])

    def _wait_until(self, attempt: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout
        while not attempt():
            if time.monotonic() > deadline:
                raise TimeoutError(f"another transaction has been open for {self._timeout:g} s")
            time.sleep(_RETRY_INTERVAL_SECONDS)


if __name__ == "__main__":
    try:
        with ExitStack() as stack:
            FileScrubber(Path(sys.argv[1]), float(sys.argv[2]), stack).scrub_files()
    except (OSError, sqlite3.Error) as error:
        sys.exit(str(error))
