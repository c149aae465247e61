"""The state and the result types that all file readers share."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from adrwatch.config.sources import DateOrder, FileOptions
from adrwatch.core.post import (
    MAX_LINE_BYTES,
    Record,
    UnreadableRecord,
    convert_to_utc,
    parse_record,
)
from adrwatch.sources.files.dates import parse_date
from adrwatch.sources.files.diagnostics import FileDiagnostics
from adrwatch.sources.files.values import parse_rating, select_language


class SkipReason(StrEnum):
    """Why a row yields no record."""

    EMPTY = "empty"
    HEADING = "title or header"
    NO_TEXT = "without text"
    NOTICE = "notice"
    OTHER_SHEET = "in a sheet without a header"


Item = Record | UnreadableRecord | SkipReason
"""A reader yields one for each row, so that every row is counted."""

NOT_UTF8 = "Not valid UTF-8, or not in the encoding given. Name it, as in --encoding cp1252"
_UNDECODED = re.compile("[\udc80-\udcff]")


class FileParseError(Exception):
    """The rest of the file cannot be parsed. The message never quotes a post."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


@dataclass
class ParseContext:
    """The state of reading one file. `skipped` counts the rows that hold no post."""

    name: str
    options: FileOptions
    skipped: Counter[str]
    diagnostics: FileDiagnostics
    #: The line of the row that is being parsed.
    line: int = field(default=1, init=False)
    #: From the options, or else from the file's first unambiguous date.
    date_order: DateOrder | None = field(init=False)

    def __post_init__(self) -> None:
        self.date_order = self.options.date_order

    def build_record(self, fields: dict[str, Any], source: str | None = None) -> Record:
        """Validate `fields` in the post format. The options supply a missing drug and source."""
        if not fields.get("drug"):
            fields["drug"] = self.options.drug
        if not fields.get("source"):
            fields["source"] = self.options.source or source
        try:
            return parse_record(fields)
        except ValueError:
            self.parse_optional_fields(fields)
            return parse_record(fields)

    def parse_optional_fields(
        self, fields: dict[str, Any], date_order: DateOrder | None = None, rating_scale: int = 5
    ) -> None:
        """Parse the dates, rating and language in place. Remove and count the unreadable ones.

        `date_order` and `rating_scale` apply if neither the options nor the file determine them.
        """
        for name in ("posted_at", "edited_at", "rating", "lang"):
            if (value := fields.get(name)) is None or value == "":
                continue
            try:
                if name == "lang":
                    fields[name] = select_language(str(value))
                elif name == "rating":
                    fields["kind"] = fields.get("kind") or "review"
                    scale = self.options.rating_scale or rating_scale
                    fields[name] = parse_rating(str(value), scale)
                else:
                    order = self.date_order or date_order
                    fields[name] = convert_to_utc(parse_date(str(value), order))
            except ValueError as error:
                del fields[name]
                self.diagnostics.add_unreadable_field(name, str(error), f"{self.name}:{self.line}")

    def build_unreadable(
        self, raw: bytes | str, reason: object, line: int, source: str | None = None
    ) -> UnreadableRecord:
        """`source` is the source that the record would have had. It defaults to the option."""
        if isinstance(raw, str):
            raw = raw.encode(errors="backslashreplace")
        origin, source = f"{self.name}:{line}", source or self.options.source
        return UnreadableRecord(raw[: MAX_LINE_BYTES + 1], str(reason), origin, source)


def decode_text(raw: bytes) -> str:
    """Decode UTF-8 with surrogate escapes, so that `check_text` rejects only the invalid row."""
    return raw.decode(errors="surrogateescape")


def is_utf8(text: str) -> bool:
    return text.isascii() or not _UNDECODED.search(text)


def check_text(text: str) -> None:
    if not is_utf8(text):
        raise ValueError(NOT_UTF8)
