"""The typed input of a batch transaction: one struct for each table that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import msgspec


class PostRow(msgspec.Struct, kw_only=True, gc=False):
    """A row of `posts`, without `seq`."""

    key: bytes
    version: int
    source: str
    kind: str | None
    day: date
    dated: bool
    received_at: datetime
    text_hash: bytes
    quiet: bool
    adr: bool
    score: float
    model_serious: bool
    seriousness: str
    marks: str
    sentiment: str | None
    model: str
    meddra: dict[str, Any] | None
    id_key: bytes | None = None
    # Set by findings.apply_review.
    review: dict[str, Any] | None = None
    status: str = "open"
    serious: bool = False
    unlisted: bool = False
    author_seal: bytes | None = None  # set only under keep = "findings"
    alias_seals: bytes | None = None
    # The rest are None under keep = "findings".
    id: str | None = None
    text: str | None = None
    author_hash: bytes | None = None
    url: str | None = None
    lang: str | None = None
    posted_at: datetime | None = None
    edited_at: datetime | None = None
    drug: str | None = None
    condition: str | None = None
    rating: float | None = None
    community: str | None = None
    details: dict[str, Any] | None = None


class DrugRow(msgspec.Struct, gc=False):
    """A row of `drugs`, without `post` and `position`."""

    name: str
    start: int | None = None
    end: int | None = None
    role: str = "concomitant"


class ReactionRow(msgspec.Struct, gc=False):
    """A row of `reactions`, without `post` and `position`."""

    term: str | None
    drug: str | None
    listed: bool | None
    start: int | None = None
    end: int | None = None
    serious: bool = False


class FindingRow(msgspec.Struct, gc=False):
    """An effective finding: a row of `findings`, without `post` and `position`."""

    drug: str | None  # an ingredient, a combination or a class
    term: str | None
    serious: bool
    listed: bool | None
    reaction: int | None  # the index of its first reaction; None if the post has no reaction


class DeadLetterRow(msgspec.Struct, kw_only=True, gc=False):
    """A row of `dead_letters`, without `seq`."""

    key: bytes
    raw: bytes  # a Fernet token
    encrypted: bool = True
    reason: str
    origin: str
    source: str
    received_at: datetime
    expires_at: datetime
    post_key: bytes | None = None
    author_hash: bytes | None = None


class OutboxRow(msgspec.Struct, gc=False):
    """A new row of `outbox`."""

    id: str
    channel: str
    rule: str
    type: str
    post_key: bytes | None
    pair: dict[str, Any] | None
    created_at: datetime
    due_at: datetime


@dataclass
class PostRows:
    """All rows of one flagged post."""

    source: str
    author: bytes | None  # checked against tombstones even where `post` omits it
    posted_at: datetime | None  # likewise
    post: PostRow
    drugs: list[DrugRow]
    reactions: list[ReactionRow]
    findings: list[FindingRow] = field(default_factory=list)
    aliases: Sequence[bytes] = ()  # the hashes that `post.alias_seals` seals
    alerts: Sequence[OutboxRow] = ()  # written only if `post` is stored


@dataclass
class WriteBatch:
    """Everything that one batch writes."""

    at: datetime
    findings: list[PostRows]  # newest version first
    withdrawals: list[tuple[bytes, int]]  # a post's key, and the version that displaces it
    deleted_authors: list[tuple[bytes, int]]  # with the rank of `posted_before`
    dead_letters: list[tuple[str, DeadLetterRow]]  # with the source
    retried: list[int]
    #: For each streamed deletion, when its tombstone expires if it matches no stored post.
    expiry_by_key: dict[bytes, datetime] = field(default_factory=dict)
