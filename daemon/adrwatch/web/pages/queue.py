"""The review queue, and the page of one post."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from adrwatch.core.errors import UsageError
from adrwatch.signals import names
from adrwatch.store.filters import PostFilter
from adrwatch.store.findings import Status
from adrwatch.store.reader import StoredPost
from adrwatch.store.search import Page, count_texts, search_posts
from adrwatch.web.dependencies import PostDependency, Services, ServicesDependency
from adrwatch.web.pages.context import is_database_empty, list_gaps
from adrwatch.web.rendering import render_page
from adrwatch.web.schemas import PageQuery
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Mark

router = APIRouter()

_MAX_GAP_AGE = timedelta(days=30)
_MAX_COUNTED_POSTS = 20_000


@router.get("/")
def show_queue(
    request: Request, services: ServicesDependency, query: Annotated[PageQuery, Query()]
) -> Response:
    query.status = query.status or "open"
    page, error = Page([], {}, None), None
    is_empty = is_database_empty(services.database)
    try:
        post_filter = query.build_queue_filter(services.lexicon)
        page = search_posts(services.database, post_filter, "priority", query.cursor, query.limit)
        if not (page.findings or is_empty):
            _validate_filters(services, query)
    except UsageError as usage_error:
        error = str(usage_error)
    return render_page(
        request,
        "queue",
        422 if error else 200,
        page=page,
        error=error,
        is_empty=is_empty,
        query=query,
        statuses=get_args(Status),
        marks=get_args(Mark),
        questions=_list_questions(services.lexicon, page.findings),
        gaps=list_gaps(services.database, _MAX_GAP_AGE),
    )


@router.get("/queue/counts")
def count_queue_rows(
    services: ServicesDependency, query: Annotated[PageQuery, Query()]
) -> dict[Status, dict[str, int | bool]]:
    """Return the totals of each tab. They are slower than a page, so the page loads them later."""
    post_filter = query.build_queue_filter(services.lexicon)
    counts = {}
    for status in get_args(Status):
        row_count, post_count = count_texts(
            services.database, replace(post_filter, status=status), _MAX_COUNTED_POSTS
        )
        counts[status] = {
            "rows": row_count,
            "copies": post_count - row_count,
            "is_lower_bound": post_count == _MAX_COUNTED_POSTS,
        }
    return counts


@router.get("/posts/{key}")
def show_post(request: Request, services: ServicesDependency, post: PostDependency) -> Response:
    copies = search_posts(services.database, PostFilter(copy_of=bytes.fromhex(post.key)), "oldest")
    others = [copy for copy in copies.findings if copy.key != post.key]
    page = Page([post, *others], {post.key: max(copies.copies.values(), default=0)}, None)
    return render_page(
        request,
        "post",
        page=page,
        questions=_list_questions(services.lexicon, page.findings),
        gaps=list_gaps(services.database, _MAX_GAP_AGE),
    )


def _validate_filters(services: Services, query: PageQuery) -> None:
    """Raise UsageError for an unknown name or reversed dates."""
    if query.drug or query.mentions or query.reaction or query.source or query.since:
        snapshot = services.signal_cache.get_snapshot()
        names.validate_scope(query.build_scope(), snapshot.sources)
        for drug in filter(None, (query.drug, query.mentions)):
            names.resolve_drug(services.lexicon, drug, snapshot.drugs)
        if query.reaction:
            names.resolve_reaction(services.lexicon, query.reaction)


def _list_questions(lexicon: Lexicon, posts: list[StoredPost]) -> dict[str, list[str]]:
    """Return by key the questions that the model was asked about each tweet."""
    return {
        post.key: lexicon.list_questions(
            post.text,
            {each.term: each.drug for each in post.model_reactions or post.reactions},
            post.drugs[0].name if post.drugs else None,
        )
        for post in posts
        if post.kind == "tweet" and post.text
    }
