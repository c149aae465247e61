"""What a reader reports about a file: its columns, its unreadable fields and repeated errors."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping

log = logging.getLogger(__name__)

MAX_REPEATS = 5
FILE_ABORTED = "The rest of the file was not read"
_REPORTED_FIELDS = {
    "title": "title",
    "text": "text",
    "id": "id",
    "posted_at": "date",
    "author": "author",
    "drug": "drug",
}


class ErrorCounter:
    """Counts errors by type. Messages that differ only in their numbers have the same type."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add_error(self, message: str) -> bool:
        """Count `message`, and return whether it is among the first `MAX_REPEATS` of its type."""
        error_type = re.sub(r"\d+", "", message)
        self._examples.setdefault(error_type, message)
        self._counts[error_type] += 1
        return self._counts[error_type] <= MAX_REPEATS

    def format_suppressed(self) -> Iterator[str]:
        for error_type, count in self._counts.items():
            if count > MAX_REPEATS:
                yield f"{count - MAX_REPEATS:,} more errors like: {self._examples[error_type]}"


class FileDiagnostics:
    """Logs the messages about one file. None of them quotes a post."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._logged: set[str] = set()
        self._errors = ErrorCounter()
        self._unreadable_fields: Counter[str] = Counter()

    def log_columns(self, headers_by_field: Mapping[str, str]) -> None:
        parts = [
            f"{label} from {headers_by_field[name]}" if name in headers_by_field else f"no {label}"
            for name, label in _REPORTED_FIELDS.items()
            if name in headers_by_field or name != "title"
        ]
        if len(self._logged) < MAX_REPEATS:  # JSON objects can have any number of key sets
            self.log_once(logging.INFO, ", ".join(parts))

    def log_once(self, level: int, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            log.log(level, "%s: %s", self._file_name, message)

    def add_unreadable_field(self, name: str, reason: str, origin: str) -> None:
        self._unreadable_fields[name] += 1
        if self._errors.add_error(reason):
            log.warning("%s: %s. The post is kept without `%s`", origin, reason, name)

    def log_summary(self, *, has_only_undated_posts: bool) -> None:
        if self._unreadable_fields:
            counts = (f"{count:,} `{name}`" for name, count in self._unreadable_fields.items())
            log.warning("%s: unreadable fields: %s", self._file_name, ", ".join(counts))
        if has_only_undated_posts:
            log.warning(
                "%s has no date, so its posts are undated and enter no period. "
                "Name the date column `posted_at`",
                self._file_name,
            )
