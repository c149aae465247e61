"""The printable case page, and the E2B(R3) downloads."""

from collections.abc import Iterator
from itertools import chain

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from adrwatch.cases.case import DETAIL_LABELS, Case, build_case
from adrwatch.cases.e2b import BatchEncoder
from adrwatch.export import export_cases
from adrwatch.store.filters import PostFilter
from adrwatch.store.reader import StoredPost
from adrwatch.store.search import iter_matching_pages
from adrwatch.web.dependencies import PostDependency, Services, ServicesDependency
from adrwatch.web.rendering import render_page

router = APIRouter(include_in_schema=False)


@router.get("/posts/{key}/case")
def show_case(request: Request, services: ServicesDependency, post: PostDependency) -> Response:
    case = _load_confirmed_case(services, post)
    if case.post.key != post.key:
        return RedirectResponse(f"/posts/{case.post.key}/case", 303)
    return render_page(
        request,
        "case",
        case=case,
        case_id=request.app.state.settings.e2b.format_case_id(post.key),
        codings=services.lexicon.codings,
        detail_labels=DETAIL_LABELS,
    )


@router.get("/posts/{key}/case.xml")
def download_case(request: Request, services: ServicesDependency, post: PostDependency) -> Response:
    post = _load_confirmed_case(services, post).post
    encoder = BatchEncoder(request.app.state.settings, services.lexicon)
    return _build_xml_response(encoder.encode_posts([post]), f"case-{post.key}")


def download_cases(request: Request, services: Services, post_filter: PostFilter) -> Response:
    encoder = BatchEncoder(request.app.state.settings, services.lexicon)
    return _build_xml_response(export_cases(services.database, post_filter, encoder), "cases")


def _load_confirmed_case(services: Services, post: StoredPost) -> Case:
    """Return the case of the first copy of `post`, because copies form one case."""
    first_copy = PostFilter(copy_of=bytes.fromhex(post.key), fold=True)
    posts = list(chain.from_iterable(iter_matching_pages(services.database, first_copy)))
    case = build_case(posts[0] if posts else post)
    if not case.is_confirmed:
        raise HTTPException(
            409, f"A case needs a confirmed or recoded post, but this post is {case.post.status}."
        )
    return case


def _build_xml_response(file: Iterator[tuple[bytes, int]], name: str) -> Response:
    chunks = (chunk for chunk, _ in file)
    first_chunk = next(chunks)  # raises while an error can still set the status
    return StreamingResponse(
        chain([first_chunk], chunks),
        headers={"Content-Disposition": f'attachment; filename="adrwatch-{name}.xml"'},
        media_type="application/xml",
    )
