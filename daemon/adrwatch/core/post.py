"""The record types of the pipeline, and their JSON Lines encoding."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from adrwatch_models.document import get_post_kind
from adrwatch_models.manifest import Kind

MAX_TEXT_CHARS = 50_000
MAX_CONTEXT_CHARS = 10_000
MAX_FIELD_CHARS = 2_048
MAX_KEY_CHARS = 512  # an id and its source must fit one PostgreSQL index entry
MAX_LINE_BYTES = 900_000  # a line must fit one Kafka message under the broker's default limit

STREAMED_DELETION: dict[str, Any] = {"deleted": True, "streamed": True}

Keep = Literal["posts", "findings"]

_Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARS)]
_Field = Annotated[str, msgspec.Meta(max_length=MAX_FIELD_CHARS)]
_Key = Annotated[str, msgspec.Meta(max_length=MAX_KEY_CHARS)]
_Source = Annotated[str, msgspec.Meta(max_length=64)]
_Stars = Annotated[float, msgspec.Meta(ge=1, le=5)]


class Post(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One version of a post. An empty `id` is derived from the other fields; times become UTC.

    Construction prepends `title` to `text` and resets it to None, so it is joined exactly once.
    It truncates `community` and `context`. `parse_record` validates the other length limits.
    """

    text: _Text
    id: _Key = ""
    source: _Source = "default"
    kind: Kind | None = None
    author: _Field | None = None
    url: _Field | None = None
    lang: _Field | None = None
    posted_at: datetime | None = None
    edited_at: datetime | None = None
    repost_of: _Key | None = None
    original_author: _Field | None = None  # for a repost, the author of the original
    author_handle: _Field | None = None  # of the text's author, if `author` is an account id
    drug: _Field | None = None
    condition: _Field | None = None
    rating: _Stars | None = None
    title: str | None = None
    community: str | None = None  # the subreddit or forum
    context: str | None = None  # the text of the parent or quoted post; never stored
    raise_alerts: bool | None = None  # None: alerts are raised unless the post is old
    deleted: Literal[False] = False  # so that a deletion which quotes its text is never a Post

    def __post_init__(self) -> None:
        if self.title is not None:
            self.text, self.title = _join_title(self.title, self.text), None
        if self.community is not None:
            self.community = self.community[:MAX_FIELD_CHARS] or None
        if self.context is not None:
            self.context = self.context[:MAX_CONTEXT_CHARS] or None
        if self.posted_at is not None:
            self.posted_at = convert_to_utc(self.posted_at)
        if self.edited_at is not None:
            self.edited_at = convert_to_utc(self.edited_at)
        if self.kind is None:
            self.kind = get_post_kind(self)
        if not self.source or self.source == "default":
            self.source = "default"  # `omit_defaults` compares by identity
        if not self.id:
            self.id = blake2b(_encoder.encode(self), digest_size=12).hexdigest()


def _join_title(title: str, text: str) -> str:
    if not title.strip():
        return text
    joined = f"{title}\n\n{text}" if text else title
    if len(joined) > MAX_TEXT_CHARS:
        raise ValueError(
            f"`title` and `text` have {len(joined):,} characters; the limit is {MAX_TEXT_CHARS:,}"
        )
    return joined


class PostIdentity(NamedTuple):
    """The fields by which a deletion or `forget` matches a post."""

    source: str
    id: str
    author: str | None
    author_handle: str | None
    posted_at: datetime | None


class Deletion(msgspec.Struct, kw_only=True, gc=False):
    """Deletes the post `id` or, when there is no `id`, every post of `author`."""

    source: _Source = "default"
    id: _Key | None = None
    author: _Field | None = None
    posted_before: datetime | None = None  # exempts later posts, for a reactivated account
    streamed: bool = False  # from a live stream, which delivers a post before its deletion
    deleted: Literal[True] = True

    def __post_init__(self) -> None:
        if self.posted_before is not None:
            self.posted_before = convert_to_utc(self.posted_before)
        if not self.id and not self.author:
            raise ValueError("A deletion needs an `id` or an `author`")
        if not self.source:
            self.source = "default"


class UnreadableRecord(msgspec.Struct, gc=False):
    """Input that is neither a post nor a deletion. `reason` never quotes `raw`."""

    raw: bytes
    reason: str
    origin: str  # its location, such as "posts.jsonl:12"
    source: str | None = None  # the source of its post, if known


Record = Post | Deletion


class Batch(msgspec.Struct):
    """The records of one contiguous part of the input. Posts keep their order."""

    posts: list[Post] = []
    deletions: list[Deletion] = []
    unreadable: list[UnreadableRecord] = []

    def __len__(self) -> int:
        return len(self.posts) + len(self.deletions) + len(self.unreadable)

    def add_record(self, item: Record | UnreadableRecord) -> None:
        if isinstance(item, Post):
            self.posts.append(item)
        elif isinstance(item, Deletion):
            self.deletions.append(item)
        else:
            self.unreadable.append(item)

    def add_batch(self, other: Batch) -> None:
        self.posts += other.posts
        self.deletions += other.deletions
        self.unreadable += other.unreadable

    def split_records(self, max_count: int, max_chars: int) -> Iterator[Batch]:
        """Yield consecutive parts, deletions first. A part ends when it reaches either limit."""
        if len(self) <= max_count and sum([len(post.text) for post in self.posts]) <= max_chars:
            yield self
            return
        part, char_count = Batch(), 0
        records: list[Record | UnreadableRecord] = [*self.deletions, *self.posts, *self.unreadable]
        for record in records:
            if len(part) >= max_count or char_count >= max_chars:
                yield part
                part, char_count = Batch(), 0
            part.add_record(record)
            char_count += len(record.text) if isinstance(record, Post) else 0
        yield part

    def set_raise_alerts(self, allowed: bool) -> Batch:
        """Set `raise_alerts` on each post, and return this batch."""
        for post in self.posts:
            post.raise_alerts = allowed
        return self

    def add_lines(self, lines: Iterable[bytes], origin: str, first_line: int = 1) -> None:
        """Decode JSON Lines into this batch, skipping blank lines. Never raises."""
        for number, line in enumerate(lines, first_line):
            try:
                self.add_record(decode_record(line))
            except ValueError as error:
                if line.strip():
                    raw = line[: MAX_LINE_BYTES + 1]
                    self.unreadable.append(UnreadableRecord(raw, str(error), f"{origin}:{number}"))


_encoder = msgspec.json.Encoder()
_post_decoder = msgspec.json.Decoder(Post)
_SURROGATE = re.compile("[\ud800-\udfff]")


def encode_record(record: Record) -> bytes:
    """Return one JSON line, without its newline."""
    return _encoder.encode(record)


def decode_record(line: bytes, source: str | None = None) -> Record:
    """Read one JSON line, or raise ValueError with a reason that does not quote it.

    `source` overrides the line's own.
    """
    if not source and len(line) <= MAX_LINE_BYTES:
        try:
            return _post_decoder.decode(line)
        except msgspec.DecodeError, ValueError, RecursionError:
            pass  # A deletion, a value to coerce or an error: `parse_record` distinguishes them.
    fields = parse_json(line, MAX_LINE_BYTES)
    if not isinstance(fields, dict):
        raise ValueError("Expected a JSON object")
    return parse_record(fields | {"source": source} if source else fields)


def parse_json(line: bytes, max_bytes: int) -> object:
    """Return any JSON value, or raise ValueError with a reason that does not quote it."""
    if len(line) > max_bytes:
        raise ValueError(f"The line is longer than {max_bytes:,} bytes")
    try:
        with suppress(msgspec.DecodeError, ValueError):
            return msgspec.json.decode(line)
        return json.loads(line.decode("utf-8-sig"))  # accepts a truncated surrogate pair
    except UnicodeDecodeError as error:
        raise ValueError(f"Byte {error.start + 1} is not valid UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"Not valid JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError("The JSON is nested too deeply") from None


def parse_record(fields: dict[str, Any]) -> Record:
    """Check fields in the post format, or raise ValueError with a reason that does not quote them.

    Accepts numeric ids, numbers in quotes and any ISO 8601 time. Null and empty fields count as
    absent. A lone surrogate becomes U+FFFD, which keeps every offset.
    """
    known = {
        name: _coerce_field(name, value)
        for name in Post.__struct_fields__
        if (value := fields.get(name)) is not None and (value != "" or name == "text")
    }
    if known.get("title"):
        known.setdefault("text", "")
    try:
        if msgspec.convert(known.pop("deleted", False), bool, strict=False):
            before = _coerce_field("posted_before", fields.get("posted_before") or None)
            known |= {"posted_before": before, "streamed": fields.get("streamed") is True}
            return msgspec.convert(known, Deletion)
        return msgspec.convert(known, Post, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(
            re.sub(r"(?s)^Invalid enum value .* - at", "Unknown value - at", str(error))
        ) from None


def _coerce_field(name: str, value: object) -> object:
    if name in ("id", "repost_of", "author", "original_author") and type(value) is int:
        return str(value)
    if not isinstance(value, str):
        return None if name in ("title", "community", "context", "author_handle") else value
    if name in ("posted_at", "edited_at", "posted_before"):
        try:
            return datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f"`{name}` is not an ISO 8601 time") from None
    return _SURROGATE.sub("\ufffd", value)


def convert_to_utc(time: datetime) -> datetime:
    """Return `time` in UTC. A naive time is assumed to be in UTC."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("A time is out of range") from None
