"""Reads plain text, with one post per line."""

from collections.abc import Iterator

from adrwatch.sources.files.content import FileContent
from adrwatch.sources.files.context import (
    Item,
    ParseContext,
    SkipReason,
    check_text,
    decode_text,
)
from adrwatch.sources.files.markup import unescape_entities


def read_plain_text(content: FileContent, context: ParseContext) -> Iterator[Item]:
    for number, line in content.iter_lines():
        if not (text := decode_text(line).strip()):
            yield SkipReason.EMPTY
            continue
        try:
            check_text(text)
            yield context.build_record({"text": unescape_entities(text)})
        except ValueError as error:
            yield context.build_unreadable(line, error, number)
