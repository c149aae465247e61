"""Reads JSON Lines: the post format on a fast path, and other formats object by object."""

from collections.abc import Iterator
from contextlib import suppress

from adrwatch.core.post import Batch, UnreadableRecord, decode_record, parse_json
from adrwatch.sources.files.aliases import FIELD_BY_ALIAS, normalize_header
from adrwatch.sources.files.content import MAX_RECORD_BYTES, FileContent
from adrwatch.sources.files.context import NOT_UTF8, Item, ParseContext, SkipReason
from adrwatch.sources.files.layouts import GENERIC, detect_layout
from adrwatch.sources.files.nesting import Json
from adrwatch.sources.files.objects import ObjectReader, detect_format

_SAMPLE_LINES = 20


def sample_objects(content: FileContent) -> list[Json]:
    """Return the JSON objects among the first `_SAMPLE_LINES` lines."""
    objects = []
    for line in content.head.lstrip().split(content.newline, _SAMPLE_LINES)[:_SAMPLE_LINES]:
        with suppress(ValueError):
            if isinstance(value := parse_json(line, MAX_RECORD_BYTES), dict):
                objects.append(value)
    return objects


def find_date_alias(objects: list[Json]) -> str | None:
    """Return the key of an ISO 8601 date, if `objects` are otherwise in the post format."""
    for key, value in objects[0].items() if objects else ():
        if FIELD_BY_ALIAS.get(normalize_header(key)) == "posted_at" and str(value)[4:5] == "-":
            undated = [{name: each[name] for name in each if name != key} for each in objects]
            is_generic = detect_layout(set(map(normalize_header, objects[0]))) is GENERIC
            is_row = detect_format(objects[0]) == "row" and "posted_at" not in objects[0]
            return key if is_row and is_generic and is_native_format(undated) else None
    return None


def is_native_format(objects: list[Json]) -> bool:
    """Objects without `text` are ignored, because the fast path passes them to `ObjectReader`."""
    return {detect_format(each) for each in objects if "text" in each or "deleted" in each} == {
        "post"
    }


def read_native_lines(
    content: FileContent, sample: list[Json], context: ParseContext, batch_size: int
) -> Iterator[Batch]:
    """The fast path: one typed decoding per line. `ObjectReader` gets the lines that fail it."""
    reader = ObjectReader(context)
    headers = {key: f"`{key}`" for each in sample for key in each}
    if date_alias := find_date_alias(sample):
        headers["posted_at"] = headers[date_alias]
    context.diagnostics.log_columns(headers)
    # A quote inside a JSON string is escaped, so this matches only a key.
    date_key = f'"{date_alias}":'.encode()
    for first_line, block in content.blocks:
        for start in range(0, len(block), batch_size):
            batch = Batch()
            for number, line in enumerate(block[start : start + batch_size], first_line + start):
                try:
                    renamed = line.replace(date_key, b'"posted_at":') if date_alias else line
                    batch.add_record(decode_record(renamed))
                except ValueError as error:
                    for item in _reread_line(line, number, str(error), reader, context):
                        if isinstance(item, SkipReason):
                            context.skipped[item] += 1
                        else:
                            batch.add_record(item)
            if batch:
                yield batch


def _reread_line(
    line: bytes, number: int, reason: str, reader: ObjectReader, context: ParseContext
) -> list[Item]:
    """If `reader` rejects the line too, keep its bytes and the post format's `reason`."""
    items = list(_read_line(line, number, reader, context))
    if len(items) == 1 and isinstance(items[0], UnreadableRecord):
        return [context.build_unreadable(line, _add_encoding_hint(reason), number, items[0].source)]
    return items


def read_foreign_lines(content: FileContent, context: ParseContext) -> Iterator[Item]:
    reader = ObjectReader(context)
    for number, line in content.iter_lines():
        yield from _read_line(line, number, reader, context)


def _read_line(
    line: bytes, number: int, reader: ObjectReader, context: ParseContext
) -> Iterator[Item]:
    if not line.strip():
        return iter([SkipReason.EMPTY])
    try:
        return reader.read_value(parse_json(line, MAX_RECORD_BYTES), number)
    except ValueError as error:
        return iter([context.build_unreadable(line, _add_encoding_hint(str(error)), number)])


def _add_encoding_hint(reason: str) -> str:
    return NOT_UTF8 if reason.endswith("UTF-8") else reason
