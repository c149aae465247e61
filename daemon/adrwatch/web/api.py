"""The JSON API. docs/api.md is its manual."""

import codecs
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from adrwatch.core.gap import Gap
from adrwatch.export import export_posts
from adrwatch.report.builder import build_report
from adrwatch.report.rendering import CONTENT_SECURITY_POLICY, render_report
from adrwatch.report.schema import Report
from adrwatch.signals.formatting import format_csv
from adrwatch.signals.snapshot import SignalPosts
from adrwatch.store.assessments import Assessment
from adrwatch.store.decisions import StaleDecisionError, save_decision, undo_decision
from adrwatch.store.reader import StoredPost
from adrwatch.store.search import Feed, Page, find_post, read_feed, search_posts
from adrwatch.store.sources import read_gaps
from adrwatch.web.cases import download_cases
from adrwatch.web.coding import build_coding
from adrwatch.web.dependencies import PostDependency, Services, ServicesDependency
from adrwatch.web.schemas import (
    ExportQuery,
    FeedQuery,
    NewAssessment,
    NewDecision,
    NewUndo,
    ReportQuery,
    SearchQuery,
    SignalPostsQuery,
    SignalQuery,
    Signals,
    SinglePairQuery,
)

router = APIRouter(prefix="/api/v1", generate_unique_id_function=lambda route: route.name)

_EXPORT_FILE_NAMES = {
    "csv": "posts.csv",
    "findings": "findings.csv",
    "jsonl": "posts.jsonl",
    "training": "training.jsonl",
}


#: msgspec encodes the answers, so it also describes them.
RESPONSE_TYPES = (
    Page,
    Feed,
    StoredPost,
    Signals,
    SignalPosts,
    list[Assessment],
    Report,
    list[Gap],
    list[str],
)
_schemas, SCHEMAS = msgspec.json.schema_components(
    RESPONSE_TYPES, ref_template="#/components/schemas/{name}"
)


def _describe_response(shape: Any, status: int = 200) -> dict[str, Any]:
    content = {"application/json": {"schema": _schemas[RESPONSE_TYPES.index(shape)]}}
    return {"status_code": status, "responses": {status: {"content": content}}}


def _encode_response(answer: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(answer), status, media_type="application/json")


@router.get("/findings", **_describe_response(Page))
def list_findings(services: ServicesDependency, query: Annotated[SearchQuery, Query()]) -> Response:
    """Filter and page through the stored posts."""
    post_filter = query.build_filter(services.lexicon, fold=query.fold)
    return _encode_response(
        search_posts(services.database, post_filter, query.order, query.cursor, query.limit)
    )


@router.get("/feed", **_describe_response(Feed))
def follow_findings(services: ServicesDependency, query: Annotated[FeedQuery, Query()]) -> Response:
    """Every post stored after a cursor, oldest first. An edited post comes again."""
    return _encode_response(
        read_feed(services.database, query.build_filter(services.lexicon), query.after, query.limit)
    )


@router.get("/findings/{key}", **_describe_response(StoredPost))
def read_finding(post: PostDependency) -> Response:
    """One post, with its trail of decisions."""
    return _encode_response(post)


@router.post("/findings/{key}/decisions", **_describe_response(StoredPost, 201))
def record_decision(
    services: ServicesDependency, post: PostDependency, new: NewDecision, request: Request
) -> Response:
    """Record a decision, correction or comment on a post and its copies."""
    if new.seq not in (None, post.seq):
        return _encode_conflict(StaleDecisionError(["its author edited it"], post, []))
    coding = None if new.reactions is None else build_coding(services.lexicon, post, new)
    save = partial(
        save_decision,
        services.database,
        bytes.fromhex(post.key),
        new.status,
        request.state.reviewer,
        new.comment.strip(),
        coding,
        serious=new.serious,
        details=new.details,
        revision=new.revision or post.revision,
    )
    return _commit_decision(services, post, save)


@router.post("/findings/{key}/undo", **_describe_response(StoredPost, 201))
def record_undo(
    services: ServicesDependency, post: PostDependency, new: NewUndo, request: Request
) -> Response:
    """Restore the state before the latest decision that is not yet undone."""
    undo = partial(
        undo_decision,
        services.database,
        bytes.fromhex(post.key),
        request.state.reviewer,
        new.comment.strip(),
        revision=new.revision or post.revision,
    )
    return _commit_decision(services, post, undo)


def _commit_decision(services: Services, post: StoredPost, save: Callable[[], bool]) -> Response:
    try:
        is_saved = save()
    except StaleDecisionError as error:
        return _encode_conflict(error)
    if not is_saved:
        raise HTTPException(409, "The post has been deleted since you read it.")
    return _encode_response(find_post(services.database, bytes.fromhex(post.key)), 201)


def _encode_conflict(error: StaleDecisionError) -> Response:
    body = {"detail": str(error), "decisions": error.decisions, "post": error.post}
    return _encode_response(body, 409)


@router.get("/signals", **_describe_response(Signals))
def list_signals(services: ServicesDependency, query: Annotated[SignalQuery, Query()]) -> Response:
    """Drug-reaction pairs with their 2x2 tables, statistics and assessments, strongest first."""
    snapshot = services.signal_cache.get_snapshot(query.build_scope(), query.build_rollup())
    pairs = snapshot.select_pairs(query.drug, query.reaction, query.all, query.status)
    if query.format == "csv":
        return StreamingResponse(
            chain([codecs.BOM_UTF8], format_csv(pairs)),
            headers={"Content-Disposition": 'attachment; filename="adrwatch-signals.csv"'},
            media_type="text/csv",
        )
    return _encode_response(
        Signals(pairs[query.offset : query.offset + query.limit], len(pairs), snapshot.at)
    )


@router.get("/signals/posts", **_describe_response(SignalPosts))
def list_signal_posts(
    services: ServicesDependency, query: Annotated[SignalPostsQuery, Query()]
) -> Response:
    """The posts that one pair's 2x2 table counts, each with its copies and repeats."""
    snapshot = services.signal_cache.get_snapshot(query.build_scope(), query.build_rollup())
    key = snapshot.resolve_pair(query.drug, query.reaction)
    return _encode_response(snapshot.load_posts(key, query.offset, query.limit))


@router.get("/signals/assessments", **_describe_response(list[Assessment]))
def list_assessments(
    services: ServicesDependency, query: Annotated[SinglePairQuery, Query()]
) -> Response:
    """One pair's trail of assessments, oldest first."""
    snapshot = services.signal_cache.get_snapshot(rollup=query.build_rollup())
    key = snapshot.resolve_pair(query.drug, query.reaction)
    return _encode_response(snapshot.trails.get(key, []))


@router.post("/signals/assessments", **_describe_response(list[Assessment], 201))
def record_assessment(
    services: ServicesDependency, new: NewAssessment, request: Request
) -> Response:
    """Append an assessment to a pair's trail, and return the trail."""
    snapshot = services.signal_cache.get_snapshot(rollup=new.build_rollup())
    key = snapshot.resolve_pair(new.drug, new.reaction)
    snapshot.assess_pair(key, new.status, new.note.strip(), request.state.reviewer)
    return _encode_response(snapshot.trails[key], 201)


@router.get("/report", **_describe_response(Report))
def read_report(services: ServicesDependency, query: Annotated[ReportQuery, Query()]) -> Response:
    """The periodic report on one product, as a self-contained HTML page or as JSON."""
    compare = [name for name in query.compare if name.strip()]
    report = build_report(
        services.database, services.lexicon, query.drug, query.build_scope(), compare
    )
    return Response(
        render_report(report, query.format),
        headers={"Content-Security-Policy": f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"},
        media_type="text/html" if query.format == "html" else "application/json",
    )


@router.get("/gaps", **_describe_response(list[Gap]))
def list_gaps(services: ServicesDependency) -> Response:
    """The times for which a source's posts are missing. An open gap has no end."""
    return _encode_response(read_gaps(services.database))


@router.get("/terms", **_describe_response(list[str]))
def list_terms(services: ServicesDependency) -> Response:
    """The vocabulary of reactions."""
    return _encode_response(sorted(services.lexicon.terms_by_name))


@router.get("/export", response_class=StreamingResponse)
def export_findings(
    services: ServicesDependency, query: Annotated[ExportQuery, Query()], request: Request
) -> Response:
    """The file that `adrwatch export` prints."""
    build_filter = query.build_queue_filter if query.queue else query.build_filter
    post_filter = build_filter(services.lexicon)
    if query.format == "e2b":
        return download_cases(request, services, post_filter)
    file = export_posts(services.database, post_filter, query.format)
    chunks = (chunk for chunk, _ in file)
    first_chunk = next(chunks, b"")  # runs the query while an error can still set the status
    name = _EXPORT_FILE_NAMES[query.format]
    is_csv = name.endswith(".csv")
    if is_csv:
        first_chunk = codecs.BOM_UTF8 + first_chunk  # without it, Excel misreads UTF-8
    return StreamingResponse(
        chain([first_chunk], chunks),
        headers={"Content-Disposition": f'attachment; filename="adrwatch-{name}"'},
        media_type="text/csv" if is_csv else "application/jsonl",
    )
