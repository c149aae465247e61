"""Stored posts as JSON Lines, CSV, a training file or an E2B(R3) batch, in UTF-8."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, Literal

import msgspec

from adrwatch.cases.e2b import BatchEncoder
from adrwatch.core.csv_output import encode_csv, escape_formula
from adrwatch.store.database import Database
from adrwatch.store.filters import PostFilter
from adrwatch.store.reader import StoredPost
from adrwatch.store.search import find_copies, iter_matching_pages

ExportFormat = Literal["jsonl", "csv", "findings", "training"]

_POST_COLUMNS = (  # noqa: SIM905
    "id source adr score serious marks sentiment model drugs reactions text kind author url lang"
    " drug condition rating day posted_at edited_at received_at reviewed_at reviewed_by status"
    " unlisted key seq comment copies copy_of"
).split()
_FINDING_COLUMNS = (  # noqa: SIM905
    "key id source day drug term serious listed verbatim concomitant_drugs seriousness counted"
    " status score marks age_years sex dose onset action outcome condition author url text model"
    " received_at reviewed_at reviewed_by comment copies copy_of"
).split()
_CSV_COLUMNS = {"csv": _POST_COLUMNS, "findings": _FINDING_COLUMNS}


def export_posts(
    database: Database, post_filter: PostFilter, format: ExportFormat
) -> Iterator[tuple[bytes, int]]:
    """Yield the file in chunks, each with its post count. The first chunk runs the query."""
    if format == "training":
        post_filter = replace(post_filter, decided=True, readable=True, fold=True)
    header = encode_csv([_CSV_COLUMNS[format]]) if format in _CSV_COLUMNS else b""
    for page in iter_matching_pages(database, post_filter):
        yield header + _encode_page(database, page, post_filter, format), len(page)
        header = b""
    if header:
        yield header, 0


def export_cases(
    database: Database, post_filter: PostFilter, encoder: BatchEncoder
) -> Iterator[tuple[bytes, int]]:
    """Yield an E2B(R3) batch in chunks, without rejected posts and with one case for all copies."""
    pages = iter_matching_pages(database, replace(post_filter, counted=True, fold=True))
    return encoder.encode_posts(chain.from_iterable(pages))


def _encode_page(
    database: Database, page: list[StoredPost], post_filter: PostFilter, format: ExportFormat
) -> bytes:
    rows: Iterable[dict[str, Any]]
    match format:
        case "jsonl":
            return msgspec.json.Encoder().encode_lines(page)
        case "training":
            # A post can be reopened, edited or expired while the export runs.
            labelled = (post for post in page if post.status != "open" and post.text is not None)
            return msgspec.json.Encoder().encode_lines(map(_build_training_example, labelled))
        case "csv":
            rows = map(_build_post_row, page)
        case "findings":
            rows = (row for post in page for row in _iter_finding_rows(post, post_filter))
    copies = find_copies(database, [post.seq for post in page])
    rows = (_mark_copy(row, *copies.get(row["seq"], (row["key"], 0))) for row in rows)
    columns = _CSV_COLUMNS[format]
    return encode_csv([escape_formula(row.get(name)) for name in columns] for row in rows)


def _mark_copy(row: dict[str, Any], first_key: str, copy_count: int) -> dict[str, Any]:
    return row | {"copies": copy_count, "copy_of": None if first_key == row["key"] else first_key}


def _build_training_example(post: StoredPost) -> dict[str, Any]:
    """Return a line for `adrwatch train`."""
    reactions = [each for each in post.reactions if post.counted and not each.cleared]
    # A reaction that a reviewer added has no offsets, and partial tagging would be a wrong label.
    if any(each.start is None for each in reactions):
        reactions = []
    return {
        "id": post.key,
        **{name: getattr(post, name) for name in ("text", "kind", "lang", "drug", "rating")},
        "adr": post.counted,
        "reactions": [
            {
                "start": each.start,
                "end": each.end,
                "concept": each.term,
                "term": each.term,
                "drug": each.drug,
                "serious": each.serious,
            }
            for each in reactions
        ],
    }


def _build_post_row(post: StoredPost) -> dict[str, Any]:
    reactions = [each for each in post.reactions if not each.cleared]
    return dict(msgspec.to_builtins(post)) | {
        "day": post.day.isoformat() if post.dated else None,
        "marks": _join_names(post.marks),
        "drugs": _join_names(drug.name for drug in post.drugs),
        "reactions": _join_names(map(post.get_reaction_name, reactions)),
        "comment": _join_names(decision.comment for decision in post.decisions),
    }


def _iter_finding_rows(post: StoredPost, post_filter: PostFilter) -> Iterator[dict[str, Any]]:
    """Yield the findings that match `post_filter`. A rejected post has them only on request."""
    if post.status == "rejected" and post_filter.status != "rejected":
        return
    shared = _build_post_row(post)
    shared.update((name, detail.value) for name, detail in (post.details or {}).items())
    for finding in filter(post_filter.matches_finding, post.findings):
        if finding.reaction is None and post.reactions:  # a reviewer cleared every reaction
            continue
        verbatim = (
            post.get_reaction_text(each)
            for each in post.reactions
            if not each.cleared and (each.drug, each.term) == (finding.drug, finding.term)
        )
        concomitant = (
            drug.name
            for drug in post.drugs
            if drug.role == "concomitant" and drug.name != finding.drug
        )
        yield {
            **shared,
            **msgspec.structs.asdict(finding),
            "verbatim": _join_names(verbatim),
            "concomitant_drugs": _join_names(concomitant),
            "seriousness": _join_names(post.seriousness if finding.serious else ()),
        }


def _join_names(names: Iterable[str | None]) -> str:
    return "; ".join(dict.fromkeys(filter(None, names)))
