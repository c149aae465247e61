"""The review pages, documented in docs/review.md."""

from fastapi import APIRouter

from adrwatch.web.pages import queue, reference, report, signals

router = APIRouter(include_in_schema=False)
for _module in (queue, signals, report, reference):
    router.include_router(_module.router)
