"""The table of signals, the list of drugs, and the page of one drug."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from adrwatch.core.errors import UsageError
from adrwatch.signals import names
from adrwatch.signals.ranking import Pair
from adrwatch.signals.snapshot import SignalPosts, SignalSnapshot
from adrwatch.signals.timeline import Timeline, build_timeline
from adrwatch.store.assessments import AssessmentStatus
from adrwatch.web.dependencies import ServicesDependency
from adrwatch.web.pages.context import is_database_empty, list_gaps
from adrwatch.web.rendering import build_url, render_page
from adrwatch.web.schemas import DrugPageQuery, Name, SignalPageQuery
from adrwatch_models.lexicon import Lexicon

router = APIRouter()

_TABLE_PAGE_SIZE = 200
_POST_PAGE_SIZE = 20
_MAX_REACTION_ROWS = 40


@router.get("/signals")
def show_signals(
    request: Request, services: ServicesDependency, query: Annotated[SignalPageQuery, Query()]
) -> Response:
    values = {
        "query": query,
        "statuses": get_args(AssessmentStatus),
        "is_empty": is_database_empty(services.database),
        "gaps": list_gaps(services.database),
    }
    try:
        snapshot = services.signal_cache.get_snapshot(query.build_scope(), query.build_rollup())
        pairs = snapshot.select_pairs(query.drug, query.reaction, query.all, query.status)
    except UsageError as error:
        return render_page(request, "signals", 422, error=str(error), **values)
    end = query.offset + _TABLE_PAGE_SIZE
    return render_page(
        request,
        "signals",
        200,
        pairs=pairs[query.offset : end],
        total=len(pairs),
        next_offset=end if end < len(pairs) else None,
        snapshot=snapshot,
        **values,
    )


@router.get("/drugs")
def show_drugs(request: Request, services: ServicesDependency, drug: Name = "") -> Response:
    snapshot = services.signal_cache.get_snapshot()
    is_empty, error = is_database_empty(services.database), None
    if drug.strip() and not is_empty:
        try:
            product = names.resolve_drug(services.lexicon, drug, snapshot.drugs)
            return RedirectResponse(build_url(f"/drugs/{product}"), 303)
        except UsageError as usage_error:
            error = str(usage_error)
    ranked = sorted(snapshot.by_drug.values(), key=lambda pairs: -pairs[0].a - pairs[0].b)
    return render_page(
        request,
        "drugs",
        422 if error else 200,
        error=error,
        is_empty=is_empty,
        snapshot=snapshot,
        pairs_by_rank=ranked[:_TABLE_PAGE_SIZE],
        gaps=list_gaps(services.database),
    )


@router.get("/drugs/{drug:path}")
def show_drug(
    request: Request,
    services: ServicesDependency,
    drug: Name,
    query: Annotated[DrugPageQuery, Query()],
) -> Response:
    lexicon = services.lexicon
    values = {"query": query, "gaps": list_gaps(services.database)}
    try:
        snapshot = services.signal_cache.get_snapshot(query.build_scope(), query.build_rollup())
        if drug not in snapshot.drugs:
            drug = names.resolve_drug(lexicon, drug, snapshot.drugs)
        pairs = sorted(snapshot.by_drug.get(drug, []), key=_get_sort_key)
        reaction = query.reaction or (pairs[0].reaction if pairs else None)
        if reaction and all(pair.reaction != reaction for pair in pairs):
            reaction = names.resolve_reaction(lexicon, reaction)
    except UsageError as error:
        return render_page(request, "drug", 422, drug=drug, error=str(error), **values)
    selected = next((pair for pair in pairs if pair.reaction == reaction), None)
    if not (selected and query.reaction) and (flags := _find_rollup_flags(lexicon, drug, query)):
        params = dict(request.query_params) | flags
        return RedirectResponse(build_url(f"/drugs/{drug}", **params), 303)

    key = snapshot.rollup.build_key(lexicon, drug, reaction or "")
    visible = [
        pair
        for rank, pair in enumerate(pairs)
        if query.all or rank < _MAX_REACTION_ROWS or pair is selected
    ]
    timeline = _build_drug_timeline(snapshot, drug, visible)
    totals, *series = timeline.counts
    posts = SignalPosts(None, [], 0)
    if selected:
        posts = snapshot.load_posts(key, query.offset, _POST_PAGE_SIZE)
    end = query.offset + _POST_PAGE_SIZE
    return render_page(
        request,
        "drug",
        200,
        drug=drug,
        related_products=sorted(names.select_products(lexicon, drug, snapshot.drugs) - {drug}),
        drug_classes=[name for name in lexicon.get_drug_classes(drug) if name != drug],
        is_class=bool(lexicon.get_class_members(drug)),
        reaction=reaction,
        terms=lexicon.get_group_terms(key.reaction) if key.is_group else [key.reaction],
        pairs=pairs,
        visible=visible,
        selected=selected,
        trail=snapshot.trails.get(key, []),
        statuses=get_args(AssessmentStatus),
        timeline=timeline,
        totals=totals,
        series={pair.reaction: counts for pair, counts in zip(visible, series, strict=True)},
        posts=posts,
        next_offset=end if end < posts.total else None,
        snapshot=snapshot,
        is_empty=not pairs and is_database_empty(services.database),
        **values,
    )


def _get_sort_key(pair: Pair) -> tuple[bool, float]:
    return not pair.signal, -(pair.ic025 if pair.signal else pair.count)


def _find_rollup_flags(lexicon: Lexicon, drug: str, query: DrugPageQuery) -> dict[str, object]:
    """Return the parameters that must change for `drug` and `query.reaction` to be counted."""
    flags: dict[str, object] = {}
    is_class = bool(lexicon.get_class_members(drug))
    if is_class != query.by_class and (is_class or lexicon.get_drug_classes(drug)):
        flags["by_class"] = is_class
    if query.reaction and not query.by_group:
        group = lexicon.resolve_group(query.reaction)
        if group and group not in lexicon.terms_by_name:
            flags["by_group"] = True
    return flags


def _build_drug_timeline(snapshot: SignalSnapshot, drug: str, pairs: list[Pair]) -> Timeline:
    """Return the counts of all reactions of `drug`, then those of each of `pairs`."""
    since, until = snapshot.scope.since, snapshot.scope.until
    last_day = min(until, snapshot.at.date()) if until else snapshot.last_day
    days = snapshot.get_report_days(drug, [pair.reaction for pair in pairs])
    return build_timeline(days, max(last_day, since or last_day), since)
