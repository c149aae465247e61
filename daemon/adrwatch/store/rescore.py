"""Updates stored posts with the current detector and label table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from adrwatch.core.post import Post
from adrwatch.store.batch import PostRows, ReactionRow
from adrwatch.store.database import Database
from adrwatch.store.findings import (
    ACCEPTED_STATUSES,
    Coded,
    apply_review,
    contains_drug,
    decode_review,
    is_counted,
)
from adrwatch.store.post_rows import DERIVED_COLUMNS, load_post_rows, update_post_rows
from adrwatch.store.rows import build_mention_rows, build_verdict_columns
from adrwatch.store.state import get_value, set_value
from adrwatch.store.tables import drugs, findings, posts, reactions, state
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Verdict

BATCH_SIZE = 500  # bounds the time for which the write lock is held
_CHECKPOINT_KEY = "rescore"
_SCORE_TOLERANCE = 1e-3  # batches of different sizes round differently
_MODEL_COLUMNS = ("adr", "score", "model_serious", "seriousness", "details", "marks", "sentiment")
_COLUMNS = (*_MODEL_COLUMNS, "model", "meddra", "quiet", *DERIVED_COLUMNS)


class RescoreSummary(msgspec.Struct):
    """Totals so far. It is also the checkpoint from which an interrupted run resumes."""

    fingerprint: str
    last_seq: int = 0
    posts: int = 0
    changed: int = 0
    without_text: int = 0
    unflagged: int = 0
    reviewed_kept: int = 0  # reviewed posts on which the detector now reports other reactions
    findings_added: int = 0
    findings_removed: int = 0
    seriousness_changed: int = 0
    listedness_changed: int = 0


def rescore_posts(
    database: Database,
    detect: Callable[[list[Post]], list[Verdict]],
    lexicon: Lexicon,
    fingerprint: str,
    *,
    dry_run: bool = False,
) -> Iterator[RescoreSummary]:
    """Yield the running totals at the start and after each committed batch.

    A run resumes an interrupted one that had the same `fingerprint`, which identifies the model and
    its files. Detection runs outside the write lock. No alert is queued.
    """
    with database.begin_read() as connection:
        checkpoint = None if dry_run else get_value(connection, _CHECKPOINT_KEY)
        final_seq = connection.scalar(sa.select(sa.func.max(posts.c.seq))) or 0
    summary = RescoreSummary(fingerprint)
    if checkpoint and checkpoint["fingerprint"] == fingerprint:
        summary = msgspec.convert(checkpoint, RescoreSummary)
    query = sa.select(posts).where(posts.c.seq <= final_seq).order_by(posts.c.seq).limit(BATCH_SIZE)
    while True:
        yield summary
        with database.begin_read() as connection:
            batch = load_post_rows(connection, query.where(posts.c.seq > summary.last_seq))
        if not batch:
            break
        inputs = {seq: _build_post(rows) for seq, rows in batch.items() if rows.post.text}
        verdicts = dict(zip(inputs, detect(list(inputs.values())), strict=True))
        summary.last_seq = max(batch)
        changed = _rescore_batch(batch, verdicts, lexicon, summary)
        if not dry_run:
            with database.begin_write() as connection:
                # A decision, edit or erasure may have committed since the batch was read.
                batch = load_post_rows(connection, query.where(posts.c.seq.in_(changed)))
                changed = _rescore_batch(batch, verdicts, lexicon, RescoreSummary(fingerprint))
                update_post_rows(connection, changed, _COLUMNS, (drugs, reactions, findings))
                set_value(connection, _CHECKPOINT_KEY, msgspec.to_builtins(summary))
    if not dry_run:
        with database.begin_write() as connection:
            connection.execute(sa.delete(state).where(state.c.name == _CHECKPOINT_KEY))


def _list_context_drugs(rows: PostRows) -> list[str]:
    """Return the drugs that came from `context` or `community`, which have no offsets."""
    return [] if rows.post.drug else [drug.name for drug in rows.drugs if drug.start is None]


def _build_post(rows: PostRows) -> Post:
    post = rows.post
    return Post(
        id=post.key.hex(),
        text=post.text or "",
        kind="review" if post.kind == "review" else "tweet",
        lang=post.lang,
        drug=post.drug,
        rating=post.rating,
        community=post.community,
        # The parent post is never stored, so the drugs that it supplied replace it.
        context=" and ".join(_list_context_drugs(rows)) or None,
    )


def _rescore_batch(
    batch: Mapping[int, PostRows],
    verdicts: Mapping[int, Verdict],
    lexicon: Lexicon,
    summary: RescoreSummary,
) -> dict[int, PostRows]:
    """Return the new rows of the posts that change, and add the differences to `summary`."""
    changed = {}
    for seq, old in batch.items():
        new = copy(old)  # `deepcopy` takes longer than the rest of this loop
        new.post, new.reactions = copy(old.post), list(map(copy, old.reactions))
        summary.posts += 1
        if old.post.text is None:
            summary.without_text += 1
        elif seq in verdicts:
            summary.reviewed_kept += _apply_verdict(new, verdicts[seq])
        review = decode_review(new.post.review)
        coded: list[ReactionRow | Coded] = [*new.reactions, *(review.reactions or ())]
        for reaction in coded:
            reaction.listed = lexicon.is_listed(reaction.drug, reaction.term)
        apply_review(new, review)
        if new != old:
            # A quiet post starts no spike or signal alert.
            new.post.quiet |= bool(_get_counted_pairs(new) - _get_counted_pairs(old))
            changed[seq] = new
            _count_differences(old, new, summary)
    return changed


def _apply_verdict(rows: PostRows, verdict: Verdict) -> bool:
    """Replace the model values of `rows`. Return True if a decision keeps the old reactions."""
    post, context_drugs = rows.post, _list_context_drugs(rows)
    if verdict.skipped or (context_drugs and not verdict.drugs):
        return False
    columns = build_verdict_columns(verdict)
    if abs(verdict.score - post.score) < _SCORE_TOLERANCE:
        del columns["score"]
    drug_rows, reaction_rows = build_mention_rows(verdict)
    if context_drugs and all(drug.start is None for drug in drug_rows):
        _restore_combinations(reaction_rows, rows.reactions)
    is_kept = _would_alter_decision(rows, reaction_rows)
    if is_kept:
        del columns["model_serious"], columns["seriousness"], columns["meddra"]
        rows.drugs = drug_rows or rows.drugs
    else:
        rows.drugs, rows.reactions = drug_rows, reaction_rows
    rows.post = replace(post, **columns)
    return is_kept


def _restore_combinations(new: Sequence[ReactionRow], old: Sequence[ReactionRow]) -> None:
    """A list of ingredients in `context` does not state that they were one product."""
    for reaction in new:
        if drug := reaction.drug:
            reaction.drug = next((r.drug for r in old if contains_drug(r.drug, drug)), drug)


def _would_alter_decision(rows: PostRows, new: Sequence[ReactionRow]) -> bool:
    """Return whether a reviewer's decision depends on reactions that differ from `new`."""
    if decode_review(rows.post.review).reactions is not None:  # corrections apply by position
        return [(r.start, r.end) for r in rows.reactions] != [(r.start, r.end) for r in new]
    return rows.post.status in ACCEPTED_STATUSES and (
        [(r.drug, r.term) for r in rows.reactions] != [(r.drug, r.term) for r in new]
    )


def _get_counted_pairs(rows: PostRows) -> set[tuple[str | None, str | None]]:
    if not is_counted(rows.post.adr, rows.post.status):
        return set()
    return {(each.drug, each.term) for each in rows.findings if each.reaction is not None}


def _count_differences(old: PostRows, new: PostRows, summary: RescoreSummary) -> None:
    old_pairs, new_pairs = _get_counted_pairs(old), _get_counted_pairs(new)
    summary.changed += 1
    summary.unflagged += old.post.adr and not new.post.adr
    summary.findings_added += len(new_pairs - old_pairs)
    summary.findings_removed += len(old_pairs - new_pairs)
    old_findings = {(each.drug, each.term): each for each in old.findings}
    for finding in new.findings:
        previous = old_findings.get((finding.drug, finding.term), finding)
        summary.seriousness_changed += previous.serious != finding.serious
        summary.listedness_changed += previous.listed != finding.listed
