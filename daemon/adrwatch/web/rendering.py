"""Renders templates. Every value is escaped: no template uses the `safe` filter."""

import math
from datetime import date, datetime
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from adrwatch.store.reader import StoredPost
from adrwatch.web.highlighting import split_excerpt, split_spans


def format_number(value: float | None) -> str:
    if value is None:
        return "–"
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}").replace("-", "−")


def format_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def format_time(time: datetime) -> str:
    return f"{format_day(time)}, {time:%H:%M} UTC"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"


def build_url(path: str, /, **query: object) -> str:
    """Omit the parameters that are None, False or empty."""
    params = {
        name: "true" if value is True else value
        for name, value in query.items()
        if value is not False and value not in (None, "")
    }
    return f"{quote(path)}?{urlencode(params)}".removesuffix("?")


def group_terms_by_drug(post: StoredPost) -> dict[str | None, list[str]]:
    terms_by_drug: dict[str | None, list[str]] = {finding.drug: [] for finding in post.findings}
    for finding in post.findings:
        if finding.term:
            terms_by_drug[finding.drug].append(finding.term)
    return terms_by_drug


def round_axis_limit(highest: int) -> int:
    """Return an even, round number that is at least `highest`."""
    step = 2 if highest <= 10 else 10 ** math.floor(math.log10(highest))
    return int(max(1, math.ceil(highest / step)) * step)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("adrwatch.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "format_count": format_count,
    "format_day": format_day,
    "format_number": format_number,
    "format_time": format_time,
    "thousands": "{:,}".format,
}
_templates.globals |= {
    "split_excerpt": split_excerpt,
    "split_spans": split_spans,
    "group_terms_by_drug": group_terms_by_drug,
    "build_url": build_url,
    "round_axis_limit": round_axis_limit,
}


def render_page(request: Request, template: str, code: int = 200, **values: Any) -> HTMLResponse:
    common: dict[str, Any] = {
        "reviewer": getattr(request.state, "reviewer", None),
        "has_tokens": bool(request.app.state.settings.web.tokens),
        "params": {name: value for name, value in request.query_params.items() if value},
        "gaps": [],
        "error": None,
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(common | values), code)
