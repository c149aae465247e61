"""Detects the format of a JSON object from its keys, and converts it to records."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import msgspec

from adrwatch.core.post import Post
from adrwatch.sources.files import layouts, reddit, tweets
from adrwatch.sources.files.aliases import ALIASES, FIELD_BY_ALIAS, normalize_header
from adrwatch.sources.files.columns import Columns, find_columns, is_client_name
from adrwatch.sources.files.context import Item, ParseContext, SkipReason
from adrwatch.sources.files.nesting import Json, flatten_object, get_replies, iter_nested_posts

ObjectFormat = Literal["post", "v2", "v1", "archive", "deletion", "notice", "reddit", "row"]

_POST_FIELDS = frozenset(Post.__struct_fields__)
_NATIVE_KEYS = frozenset({"posted_at", "kind", "drug", "rating", "repost_of", "edited_at"})
_V2_KEYS = frozenset({"edit_history_tweet_ids", "referenced_tweets", "note_tweet", "note_post"})
_V2_KEYS |= {"edit_history_post_ids", "referenced_posts"}
_V2_KEYS |= {"public_metrics", "conversation_id", "__twarc"}
_NOTICE_KEYS = frozenset({"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"})
_NOTICE_KEYS |= {"warning", "meta", "errors", "__twarc"}
_SOURCES = dict.fromkeys(("v2", "v1", "archive", "deletion"), tweets.SOURCE)
_SOURCES |= {"reddit": reddit.SOURCE}
_HEADERS = {"v2": tweets.V2_HEADERS, "v1": tweets.V1_HEADERS, "archive": tweets.V1_HEADERS}
_HEADERS |= {"reddit": reddit.HEADERS}
_FULL_TEXT_NAMES = ALIASES["text"][: ALIASES["text"].index("text")]
_MAX_CACHED_HEADERS = 256


def detect_format(value: Json, in_page: bool = False) -> ObjectFormat:
    """`in_page` is true under a `data` key, where a numeric id identifies an X API v2 tweet."""
    keys = value.keys()
    if "deleted" in keys and (value["deleted"] or "text" in keys):
        return "post" if value["deleted"] or _is_plain_post(value) else "row"
    if "text" in keys and keys <= _POST_FIELDS and not in_page and _is_plain_post(value):
        return "post"
    if "text" not in keys or not _has_native_keys(value):
        if "id_str" in keys and ("text" in keys or "full_text" in keys):
            return "v1" if "created_at" in keys or "date" not in keys else "row"
        if "text" in keys and "id" in keys and _is_v2_tweet(value, in_page):
            return "v2"
    if "text" in keys:
        return "post" if _is_plain_post(value) else "row"
    if "created_utc" in keys and "id" in keys and ("body" in keys or "selftext" in keys):
        return "reddit"
    if isinstance(value.get("tweet"), dict) and "id_str" in value["tweet"]:
        return "archive"
    if "delete" in keys:
        return "deletion"
    return "notice" if keys and keys <= _NOTICE_KEYS else "row"


def _has_native_keys(value: Json) -> bool:
    """Return whether `value` has a key of the post format that X's APIs do not use."""
    if not _NATIVE_KEYS.isdisjoint(value):
        return True
    if isinstance(value.get("author"), str) or isinstance(value.get("url"), str):
        return True
    has_source = "source" in value and not is_client_name(value["source"])
    return has_source and "author_id" not in value and "user" not in value


def _is_v2_tweet(value: Json, in_page: bool) -> bool:
    if "date" in value or "timestamp" in value or "title" in value:
        return False
    if not _V2_KEYS.isdisjoint(value) or (in_page and str(value["id"]).isdecimal()):
        return True
    return "author_id" in value and "created_at" in value and "source" not in value


def _is_plain_post(value: Json) -> bool:
    """Return whether the post format alone reads everything that `value` has."""
    if isinstance(value.get("author"), dict) or is_client_name(value.get("source")):
        return False
    return not _has_aliased_keys(tuple(value))


@lru_cache(maxsize=_MAX_CACHED_HEADERS)
def _has_aliased_keys(keys: tuple[str, ...]) -> bool:
    names = {normalize_header(key) for key in keys if key not in _POST_FIELDS}
    if any(FIELD_BY_ALIAS.get(name, "text") not in keys for name in names):
        return True
    layout = layouts.detect_layout(set(map(normalize_header, keys)))
    return layout is not layouts.GENERIC or not names.isdisjoint(_FULL_TEXT_NAMES)


class ObjectReader:
    """Converts the JSON values of one file to records."""

    def __init__(self, context: ParseContext) -> None:
        self._context = context
        self._columns_by_header: dict[tuple[str, ...], Columns | None] = {}
        self._logged_formats: set[ObjectFormat] = set()

    def read_value(self, value: object, line: int) -> Iterator[Item]:
        """Yield one item per post in `value`, so that an invalid post affects no other."""
        context = self._context
        context.line = line
        if not isinstance(value, dict):
            yield context.build_unreadable(_encode_json(value), "Expected a JSON object", line)
            return
        # Test for the flat formats first, which avoids a search of their many keys.
        object_format = detect_format(value)
        is_native = object_format == "post" and not context.options.text_column
        if is_native or (object_format in _SOURCES and not get_replies(value)):
            yield self._read_post(value, object_format, "", tweets.Includes({}, {}))
            return
        includes = tweets.index_includes(value)
        try:
            for prefix, post in iter_nested_posts(value, context.options.text_column):
                if isinstance(post, dict):
                    object_format = detect_format(post, in_page=prefix == "data.")
                    yield self._read_post(post, object_format, prefix, includes)
                elif isinstance(post, SkipReason):
                    yield post
                else:
                    yield context.build_unreadable(
                        _encode_json(post), "Expected a JSON object", line
                    )
        except RecursionError:
            yield context.build_unreadable(b"", "The JSON is nested too deeply", line)

    def _log_format(self, value: Json, object_format: ObjectFormat) -> None:
        self._logged_formats.add(object_format)
        if object_format == "post":
            self._context.diagnostics.log_columns({key: f"`{key}`" for key in value})
        elif object_format in _HEADERS:
            self._context.diagnostics.log_columns(_HEADERS[object_format])

    def _read_post(
        self, value: Json, object_format: ObjectFormat, prefix: str, includes: tweets.Includes
    ) -> Item:
        context = self._context
        if object_format == "post" and not value.get("deleted") and context.options.parses_cells:
            object_format = "row"
        if object_format not in self._logged_formats and not value.get("deleted"):
            self._log_format(value, object_format)
        source = _SOURCES.get(object_format)
        try:
            match object_format:
                case "post":
                    fields = dict(value)
                case "v2":
                    fields = tweets.parse_v2_tweet(value, includes)
                case "v1":
                    fields = tweets.parse_v1_tweet(value)
                case "archive":
                    fields = tweets.parse_v1_tweet(value["tweet"])
                case "deletion":
                    fields = tweets.parse_v1_deletion(value)
                case "reddit":
                    fields = reddit.parse_reddit_item(value)
                case "notice":
                    return SkipReason.NOTICE
                case "row":
                    return self._read_row(value, prefix)
            return context.build_record(fields, source) if fields else SkipReason.NO_TEXT
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            if source:
                source = context.options.source or source
            elif isinstance(value.get("source"), str) and not is_client_name(value["source"]):
                source = value["source"]
            reason = _describe_error(error)
            return context.build_unreadable(_encode_json(value), reason, context.line, source)

    def _read_row(self, value: Json, prefix: str) -> Item:
        context, row = self._context, flatten_object(value)
        header, cells = tuple(row), list(row.values())
        if not (columns := self._get_columns(header, prefix)):
            names = "` or `".join(context.options.text_column) or "text"
            raise ValueError(f"The field `{names}` is missing. Name another with --text-column")
        try:
            return columns.parse_row(cells, context)
        except ValueError as error:
            source = columns.get_row_source(cells, context.options)
            return context.build_unreadable(_encode_json(value), error, context.line, source)

    def _get_columns(self, header: tuple[str, ...], prefix: str) -> Columns | None:
        key, options = (prefix, *header), self._context.options
        if key not in self._columns_by_header:
            if len(self._columns_by_header) >= _MAX_CACHED_HEADERS:
                self._columns_by_header.clear()
            columns = self._columns_by_header[key] = find_columns(header, options, prefix)
            if columns:
                is_native = "text" in header and columns.layout is layouts.GENERIC
                columns.is_verbatim = is_native and not options.parses_cells
                columns.log_mapping(self._context)
        return self._columns_by_header[key]


def _describe_error(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"The field `{error.args[0]}` is missing"
    return str(error) if isinstance(error, ValueError) else "A field has the wrong type"


def _encode_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except ValueError, RecursionError:
        return b""
