"""The form for the periodic report."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from adrwatch.core.errors import UsageError
from adrwatch.report.builder import DEFAULT_PERIOD_DAYS
from adrwatch.web.api import read_report
from adrwatch.web.dependencies import ServicesDependency
from adrwatch.web.pages.context import is_database_empty
from adrwatch.web.rendering import render_page
from adrwatch.web.schemas import ReportPageQuery

router = APIRouter()


@router.get("/report")
def show_report(
    request: Request, services: ServicesDependency, query: Annotated[ReportPageQuery, Query()]
) -> Response:
    """Return the report if `action` is set and the parameters are valid, else the form."""
    error = None
    if query.action:
        try:
            response = read_report(services, query)
        except UsageError as usage_error:
            error = str(usage_error)
        else:
            if query.action == "download":
                disposition = f'attachment; filename="adrwatch-report.{query.format}"'
                response.headers["Content-Disposition"] = disposition
            return response
    today = datetime.now(UTC).date()
    if not (query.since or query.until):
        query.since, query.until = today - timedelta(days=DEFAULT_PERIOD_DAYS - 1), today
    return render_page(
        request,
        "report",
        422 if error else 200,
        error=error,
        query=query,
        is_empty=is_database_empty(services.database),
    )
