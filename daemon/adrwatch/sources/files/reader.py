"""Opens files, detects their format, and groups the readers' records into batches."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from io import BufferedReader
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import cast

from adrwatch.config.sources import FileOptions
from adrwatch.core.errors import UsageError
from adrwatch.core.post import Batch
from adrwatch.sources.files import delimited, json_array, jsonl
from adrwatch.sources.files.content import FileContent, read_chunks, transcode_chunks
from adrwatch.sources.files.context import FileParseError, Item, ParseContext, SkipReason
from adrwatch.sources.files.dates import detect_json_date_order
from adrwatch.sources.files.diagnostics import FILE_ABORTED, FileDiagnostics
from adrwatch.sources.files.header import build_header_error
from adrwatch.sources.files.parquet import read_parquet
from adrwatch.sources.files.plain import read_plain_text
lazy from adrwatch.sources.files.workbook import read_workbook

_NOT_TEXT = (
    "This is not UTF-8 text. For UTF-16, which Excel calls Unicode Text, give --encoding utf-16. "
    "Save other formats as CSV or xlsx"
)
_LEGACY_EXCEL = (
    "This is an Excel 97-2003 (.xls) or password-protected workbook. Save it as plain xlsx or CSV"
)


def read_files(
    paths: Sequence[Path],
    batch_size: int,
    advance: Callable[[int], None] = lambda _: None,
    options: FileOptions | None = None,
    skipped: Counter[str] | None = None,
) -> Iterator[Batch]:
    """Stream every record of `paths` in order; `-` is standard input.

    Each row is added to a batch or counted in `skipped` under its reason. A `FileParseError`
    becomes the file's last unreadable record, and reading continues with the next file. `advance`
    is called with the size in bytes of each read. Raise UsageError if a file cannot be opened.
    """
    skipped = Counter() if skipped is None else skipped
    for path in paths:
        is_stdin = str(path) == "-"
        try:
            opened = nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb")
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}") from None
        with opened as stream:
            buffered = stream if hasattr(stream, "peek") else BufferedReader(stream)  # type: ignore[type-var]
            name = "stdin" if is_stdin else str(path)
            context = ParseContext(name, options or FileOptions(), skipped, FileDiagnostics(name))
            chunks = read_chunks(cast(BufferedReader, buffered), advance)
            has_posts = has_date = False
            for batch in _read_file(chunks, context, batch_size):
                has_posts = has_posts or bool(batch.posts)
                has_date = has_date or any(map(attrgetter("posted_at"), batch.posts))
                yield batch
            context.diagnostics.log_summary(has_only_undated_posts=has_posts and not has_date)


def _read_file(chunks: Iterator[bytes], context: ParseContext, batch_size: int) -> Iterator[Batch]:
    content = None
    try:
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if first.startswith(b"PK\x03\x04"):
            yield from _batch_items(read_workbook(chunks, context), context, batch_size)
            return
        if first.startswith(b"PAR1") and b"\0" in first:
            yield from _batch_items(read_parquet(chunks, context), context, batch_size)
            return
        if first.startswith(b"\xd0\xcf\x11\xe0"):
            raise FileParseError(_LEGACY_EXCEL)
        encoding = context.options.encoding
        content = FileContent(transcode_chunks(chunks, encoding) if encoding else chunks)
        yield from _read_text(content, context, batch_size)
    except FileParseError as error:
        line = error.line or (content.next_line if content else 1)
        reason = f"{error}. {FILE_ABORTED}"
        yield Batch(
            unreadable=[context.build_unreadable(f"{context.name}: {reason}", reason, line)]
        )


def _read_text(content: FileContent, context: ParseContext, batch_size: int) -> Iterator[Batch]:
    head, options = content.head.lstrip(), context.options
    suffix = Path(context.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    is_table = suffix in (".csv", ".tsv") or bool(options.text_column)
    objects = jsonl.sample_objects(content)
    if not objects and (head[:200].count(b"\0") > 1 or head.startswith(b"%PDF-")):
        raise FileParseError(_NOT_TEXT, 1)
    if head.startswith((b"{", b"[")):
        context.date_order = context.date_order or detect_json_date_order(head)
    if json_array.is_json_document(head):
        return _batch_items(json_array.read_json_array(content, context), context, batch_size)
    header = None if head.startswith(b"{") else delimited.find_header(content, context, is_table)
    if header and (is_table or not objects):
        items = delimited.read_delimited(content, header, context)
    elif objects or head.startswith(b'{"') or suffix in (".jsonl", ".ndjson", ".json"):
        is_native = jsonl.is_native_format(objects) or jsonl.find_date_alias(objects)
        if is_native and not options.changes_fields:
            return jsonl.read_native_lines(content, objects, context, batch_size)
        items = jsonl.read_foreign_lines(content, context)
    elif head and (is_table or delimited.begins_with_header(content)):
        raise build_header_error(options)
    else:
        items = read_plain_text(content, context)
    return _batch_items(_mark_pauses(items, content), context, batch_size)


def _mark_pauses(items: Iterator[Item], content: FileContent) -> Iterator[Item | None]:
    for item in items:
        yield item
        if not content.pending_lines:
            yield None


def _batch_items(items: Iterator[Item | None], context: ParseContext, size: int) -> Iterator[Batch]:
    """End a batch at each None, where the input may block, so that a pipe adds no latency."""
    batch, count = Batch(), 0
    try:
        for item in items:
            if isinstance(item, SkipReason):
                context.skipped[item] += 1
            elif item is not None:
                batch.add_record(item)
                count += 1
            if count >= size or (count and item is None):
                yield batch
                batch, count = Batch(), 0
    except FileParseError:
        if count:
            yield batch
        raise
    if count:
        yield batch
