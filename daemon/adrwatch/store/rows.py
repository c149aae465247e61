"""Converts a detection batch to rows. Every privacy default is applied here, before any SQL."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import msgspec
from cryptography.fernet import Fernet

from adrwatch.config.settings import Settings
from adrwatch.core.outcome import UNKNOWN_SOURCE
from adrwatch.core.post import Deletion, Post, UnreadableRecord, encode_record
from adrwatch.store.batch import DeadLetterRow, DrugRow, PostRow, PostRows, ReactionRow, WriteBatch
from adrwatch.store.dead_letters import extract_identifiers
from adrwatch.store.findings import Review, apply_review
from adrwatch.store.hashing import Hasher, seal_aliases, seal_author
from adrwatch.store.masking import mask_text, sanitize_text
from adrwatch.store.versions import DELETED, get_version, rank_time
from adrwatch_models.verdict import Verdict

_MAX_NAME_CHARS = 200
_STREAM_REORDER_DAYS = 1
_MIN_DISTINCTIVE_WORDS = 8  # with fewer, equal reviews are no sign of a copy


@dataclass
class DetectionBatch:
    """The part of a batch that concerns the database."""

    received_at: datetime
    flagged: list[tuple[Post, Verdict]] = field(default_factory=list)
    unflagged_edits: list[Post] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    unreadable: list[UnreadableRecord] = field(default_factory=list)
    failed: list[tuple[Post, str]] = field(default_factory=list)  # with the reason
    retried: list[int] = field(default_factory=list)  # the dead letters that this batch retries

    def __bool__(self) -> bool:
        dead = self.unreadable or self.failed
        return any((self.flagged, self.unflagged_edits, self.deletions, dead, self.retried))


class RowBuilder:
    def __init__(self, hasher: Hasher, cipher: Fernet, settings: Settings) -> None:
        self._hash = hasher
        self._cipher = cipher
        self._settings = settings
        # A post can follow its streamed deletion after a reconnect, or from another partition.
        backlog_days = settings.kafka.retention_days if settings.broker else 0
        self._reorder_window = timedelta(days=backlog_days + _STREAM_REORDER_DAYS)
        self._findings_only = settings.findings_only
        self._alerting_age = timedelta(days=settings.alerts.max_age_days)

    def build_write_batch(self, batch: DetectionBatch) -> WriteBatch:
        at = batch.received_at
        findings = [self._build_post_rows(post, verdict, at) for post, verdict in batch.flagged]
        findings.sort(key=lambda finding: finding.post.version, reverse=True)
        changes = WriteBatch(at, findings, [], [], [], batch.retried)
        changes.withdrawals += ((self._hash_key(p), get_version(p)) for p in batch.unflagged_edits)
        for deletion in batch.deletions:
            if deletion.id:
                key = self._hash.hash_post(deletion.source, deletion.id)
                changes.withdrawals.append((key, DELETED))
            else:
                key = self._hash.hash_author(deletion.source, deletion.author or "")
                before = deletion.posted_before
                changes.deleted_authors.append((key, rank_time(before) if before else DELETED))
            if deletion.streamed:
                changes.expiry_by_key[key] = at + self._reorder_window
        for item in batch.unreadable:
            changes.dead_letters.append((UNKNOWN_SOURCE, self._build_unreadable_row(item, at)))
        for post, reason in batch.failed:
            raw = encode_record(msgspec.structs.replace(post, context=None))  # never stored
            item = UnreadableRecord(raw, reason, f"{post.source}:detector")
            row = self._build_dead_letter_row(item, at, post.source)
            row.post_key, row.author_hash = self._hash_key(post), self._hash_author(post)
            changes.dead_letters.append((post.source, row))
        return changes

    def _hash_key(self, post: Post) -> bytes:
        return self._hash.hash_post(post.source, post.repost_of or post.id)

    def _hash_author(self, post: Post) -> bytes | None:
        author = _get_text_author(post)
        return self._hash.hash_author(post.source, author) if author else None

    def _hash_aliases(self, post: Post) -> list[bytes]:
        names = filter(None, (_get_text_author(post), post.author_handle))
        return list(dict.fromkeys(self._hash.hash_alias(post.source, name) for name in names))

    def _is_quiet(self, post: Post, at: datetime) -> bool:
        if post.raise_alerts is None:
            return at - (post.posted_at or at) > self._alerting_age
        return not post.raise_alerts

    def _build_post_rows(self, post: Post, verdict: Verdict, at: datetime) -> PostRows:
        key, text, author = self._hash_key(post), mask_text(post.text), self._hash_author(post)
        # Many people write "Weight gain." of one drug, and none of them is copying another.
        is_short_review = (
            post.kind == "review"
            and len(text.split(None, _MIN_DISTINCTIVE_WORDS)) < _MIN_DISTINCTIVE_WORDS
        )
        writer = (author or key) if is_short_review else b""
        row = PostRow(
            key=key,
            version=get_version(post),
            source=sanitize_text(post.source),
            kind=post.kind,
            day=(post.posted_at or at).date(),
            received_at=at,
            text_hash=self._hash.hash_text(f"{text} {post.drug or ''}", writer),
            quiet=self._is_quiet(post, at),
            dated=post.posted_at is not None,
            **build_verdict_columns(verdict),
        )
        drugs, reactions = build_mention_rows(verdict)
        if post.source in self._findings_only:
            row.author_seal = author and seal_author(author, key)
            row.received_at = at.replace(hour=0, minute=0, second=0, microsecond=0)
            row.details = None
            mentions: list[DrugRow | ReactionRow] = [*drugs, *reactions]
            for mention in mentions:
                mention.start = mention.end = None
        else:
            row.id = sanitize_text(post.repost_of or post.id)
            row.text = text
            row.author_hash = author
            row.url = sanitize_text(post.url) if post.url and not post.repost_of else None
            row.lang = post.lang and sanitize_text(post.lang)
            row.posted_at = post.posted_at
            row.edited_at = post.edited_at
            row.drug = post.drug and mask_text(post.drug)
            row.condition = post.condition and mask_text(post.condition)
            row.rating = post.rating
            row.community = post.community and mask_text(post.community)
        rows = PostRows(post.source, author, post.posted_at, row, drugs, reactions)
        rows.aliases = self._hash_aliases(post)
        row.alias_seals = seal_aliases(rows.aliases, key) or None
        apply_review(rows, Review())
        return rows

    def _build_unreadable_row(self, item: UnreadableRecord, at: datetime) -> DeadLetterRow:
        names = extract_identifiers(item.raw)
        # A tweet's own `source` is the app that it was written with, so the reader's comes first.
        claimed = names.get("source") or "default"
        source = item.source or claimed
        row = self._build_dead_letter_row(item, at, source, claimed)
        if post_id := names.get("repost_of") or names.get("id"):
            row.post_key = self._hash.hash_post(source, post_id)
        if author := names.get("author") or names.get("author_id"):
            row.author_hash = self._hash.hash_author(source, author)
        return row

    def _build_dead_letter_row(
        self, item: UnreadableRecord, at: datetime, *sources: str
    ) -> DeadLetterRow:
        """Use the first of `sources` as the source, and the shortest retention of any."""
        origin = sanitize_text(item.origin)
        default_days = self._settings.dead_letter_days
        days = min(self._settings.get_raw_retention_days(name, default_days) for name in sources)
        return DeadLetterRow(
            key=self._hash.hash_bytes(origin.encode() + b"\n" + item.raw),
            raw=self._cipher.encrypt(item.raw),
            reason=sanitize_text(item.reason),
            origin=origin,
            source=sanitize_text(sources[0]),
            received_at=at,
            expires_at=at + timedelta(days=days),
        )


def _get_text_author(post: Post) -> str | None:
    """The row of a repost represents the original, so it never has the reposter as its author."""
    return post.original_author if post.repost_of else post.author


def build_verdict_columns(verdict: Verdict) -> dict[str, Any]:
    """Return the columns of `posts` that hold model output."""
    details = msgspec.to_builtins(verdict.details or None)
    for detail in (details or {}).values():
        if isinstance(detail["value"], str):
            detail["value"] = mask_text(detail["value"])
    return {
        "adr": verdict.adr,
        "score": verdict.score,
        "model_serious": verdict.serious,
        "seriousness": " ".join(verdict.seriousness),
        "details": details,
        "marks": " ".join(verdict.marks),
        "sentiment": verdict.sentiment,
        "model": verdict.model,
        "meddra": msgspec.to_builtins(verdict.meddra),
    }


def build_mention_rows(verdict: Verdict) -> tuple[list[DrugRow], list[ReactionRow]]:
    # A review's `drug` field can reach a verdict as the user typed it.
    drugs = [DrugRow(mask_name(d.name), d.start, d.end, d.role) for d in verdict.drugs]
    reactions = [
        ReactionRow(r.term, r.drug and mask_name(r.drug), r.listed, r.start, r.end, r.serious)
        for r in verdict.reactions
    ]
    return drugs, reactions


@lru_cache(4096)
def mask_name(name: str) -> str:
    return mask_text(name)[:_MAX_NAME_CHARS]
