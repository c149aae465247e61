"""Streams JSON documents: an array, an archive's tweets.js, a collection or indented objects."""

import codecs
import json
import re
from collections.abc import Iterator

from adrwatch.sources.files.content import CHUNK_BYTES, MAX_RECORD_BYTES, FileContent
from adrwatch.sources.files.context import NOT_UTF8, FileParseError, Item, ParseContext, is_utf8
from adrwatch.sources.files.nesting import COLLECTION_KEYS
from adrwatch.sources.files.objects import ObjectReader

_DOCUMENT_START = re.compile(rb'\s*(?:window\.YTD\.|\[\s*(?:[{"]|\]\s*$|$)|\{[ \t]*[\r\n])')
_MAX_PREAMBLE_CHARS = 10_000
_BETWEEN = re.compile(r"(?:[\s,;\[\]\ufeff]++|window\.YTD\.[\w.]+\s*=)*+")
# An object whose first members are scalars, followed by a list of posts. An X API page is excluded,
# because its `data` refers to the `includes` that follow it.
_COLLECTION_START = re.compile(
    r'\{(?:[^\[\]{}"]++|"(?:[^"\\]++|\\.)*+"|\[[^\[\]]*+\])*?'
    rf'"(?:{"|".join(key for key in COLLECTION_KEYS if key != "data")})"\s*:\s*(?=\[)'
)
_COLLECTION_END = re.compile(r"\s*\]")
_decode = json.JSONDecoder().raw_decode


def is_json_document(head: bytes) -> bool:
    """A collection without line breaks is a document too, if it is longer than one chunk."""
    is_long_line = len(head) >= CHUNK_BYTES and b"\n" not in head
    preamble = head[:_MAX_PREAMBLE_CHARS].decode(errors="replace")
    return bool(_DOCUMENT_START.match(head) or (is_long_line and _COLLECTION_START.match(preamble)))


def read_json_array(content: FileContent, context: ParseContext) -> Iterator[Item | None]:
    """Buffer at most one chunk and one element. Yield None when the available input ends."""
    reader, in_collection = ObjectReader(context), False
    text, line, open_arrays = "", 1, 0
    parse_error = None
    for chunk in codecs.iterdecode(content.chunks, "utf-8", "surrogateescape"):
        text, position, parse_error = text + chunk, 0, None
        while between := _BETWEEN.match(text, position):
            if in_collection and (closing := _COLLECTION_END.match(text, position)):
                # Parse the members that follow the list as an object with an empty list.
                text, position = '{"items": []' + text[closing.end() :], 0
                line += closing[0].count("\n")
                open_arrays, in_collection = 0, False
                continue
            open_arrays += between[0].count("[") - between[0].count("]")
            line += between[0].count("\n")
            if (position := between.end()) == len(text):
                break
            try:
                value, end = _decode(text, position)
            except json.JSONDecodeError as error:  # unless the next chunk completes it
                preamble = _COLLECTION_START.match(text, position, position + _MAX_PREAMBLE_CHARS)
                if preamble and not open_arrays and len(text) - position >= CHUNK_BYTES // 4:
                    position, in_collection = preamble.end(), True
                    line += preamble[0].count("\n")
                    continue
                error_line = line + text.count("\n", position, error.pos)
                parse_error = FileParseError(f"Not valid JSON: {error.msg}", error_line)
                break
            except RecursionError, ValueError:
                reason = "The JSON is nested too deeply, or a number is too long"
                raise FileParseError(reason, line) from None
            source, position = text[position:end], end
            if is_utf8(source):
                yield from reader.read_value(value, line)
            else:
                yield context.build_unreadable(source, NOT_UTF8, line)
            line += source.count("\n")
        yield None
        text = text[position:]
        if parse_error and len(text) > MAX_RECORD_BYTES:
            reason = f"{parse_error}, or an element is longer than {MAX_RECORD_BYTES:,} characters"
            raise FileParseError(reason, parse_error.line)
    if parse_error:
        raise parse_error
    if open_arrays > 0:
        raise FileParseError("The array has no closing bracket, so the file is truncated", line)
