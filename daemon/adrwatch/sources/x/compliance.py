"""Runs a daily batch job that finds deleted, hidden and edited posts, and applies the results."""

import json
import logging
import time
from typing import Any

import msgspec
from yarl import URL

from adrwatch.config.sources import X_SOURCE
from adrwatch.core import metrics
from adrwatch.core.post import Batch, Deletion
from adrwatch.sources.files.tweets import list_version_ids
from adrwatch.sources.live.failures import (
    FatalSourceError,
    RetryableSourceError,
    SourcePausedError,
    translate_network_errors,
)
from adrwatch.sources.live.feed import FeedContext
from adrwatch.sources.x.api import MAX_COST_PER_POST, XClient
from adrwatch.sources.x.budget import ReadBudget
from adrwatch.sources.x.responses import count_billed_posts, parse_page

log = logging.getLogger(__name__)

STATE_KEY = "x.compliance"
INTERVAL_SECONDS = 20 * 3_600  # X allows 24 hours, and a job can fail or be slow
RETRY_SECONDS = 900
POLL_SECONDS = 30
LOOKUP_SIZE = 100


class ComplianceState(msgspec.Struct):
    completed_job_started_at: float = msgspec.field(default=0, name="at")
    # X reports an edit in every job, so the ids of those already applied are saved.
    edited_ids: list[str] = msgspec.field(default_factory=list, name="edited")
    # X allows one active job, so an unfinished one is resumed after an error or a restart.
    active_job_id: str | None = None
    active_job_started_at: float = 0


class ComplianceJob:
    def __init__(self, api: XClient, context: FeedContext, budget: ReadBudget) -> None:
        self._api = api
        self._context = context
        self._budget = budget

    async def run(self) -> None:
        saved = await self._context.state.load(STATE_KEY)
        self._state = msgspec.convert(saved or {}, ComplianceState)
        while True:
            started_at = self._state.completed_job_started_at
            metrics.X_COMPLIANCE.set(started_at)
            if (delay := started_at + INTERVAL_SECONDS - time.time()) > 0:
                await self._context.sleep(delay)
            try:
                with translate_network_errors():
                    edited_ids = await self._apply_results(await self._fetch_results())
            except (RetryableSourceError, FatalSourceError) as error:
                await self._wait_for_retry(str(error))
            except LookupError, TypeError, ValueError, AttributeError:
                await self._wait_for_retry("the response has an unexpected structure")
            else:
                self._state = ComplianceState(self._state.active_job_started_at, edited_ids)
                await self._save_state()

    async def _wait_for_retry(self, reason: str) -> None:
        log.error("x: the compliance job is retried in %d s: %s", RETRY_SECONDS, reason)
        await self._context.sleep(RETRY_SECONDS)

    async def _save_state(self) -> None:
        await self._context.state.save(STATE_KEY, msgspec.to_builtins(self._state))

    async def _fetch_results(self) -> list[dict[str, Any]]:
        """Resume the active job or create one, and poll it for as long as X keeps it active."""
        if self._state.active_job_id:
            job = await self._fetch_job()
            if job["status"] == "created":  # the upload was interrupted
                await self._upload_ids(job, await self._list_ids())
        else:
            self._state.active_job_started_at = time.time()
            if not (ids := await self._list_ids()):
                return []
            await self._upload_ids(await self._create_job(), ids)
            job = await self._fetch_job()
        while job["status"] not in ("complete", "failed", "expired"):
            await self._context.sleep(POLL_SECONDS)
            job = await self._fetch_job()
        # The job is no longer active, so a failure from here on is retried with a new one.
        self._state.active_job_id = None
        if job["status"] != "complete":
            await self._save_state()
            raise RetryableSourceError("http", f"its status is `{job['status']}`")
        url = URL(job["download_url"], encoded=True)
        async with self._context.http.get(url, raise_for_status=True) as response:
            lines = (await response.read()).splitlines()
        return [json.loads(line) for line in lines if line.strip()]

    async def _list_ids(self) -> list[str]:
        return list(filter(str.isdecimal, await self._context.state.list_stored_ids(X_SOURCE)))

    async def _create_job(self) -> dict[str, Any]:
        try:
            response = await self._api.create_compliance_job("tweets", name="adrwatch")
        except RetryableSourceError as error:
            if error.http_status == 409:
                raise RetryableSourceError(
                    "http", "the app has another active job (HTTP 409)"
                ) from None
            raise
        job: dict[str, Any] = response["data"]
        self._state.active_job_id = str(job["id"])
        await self._save_state()
        return job

    async def _fetch_job(self) -> dict[str, Any]:
        """Return the active job. One that X no longer has is reported as expired."""
        try:
            response = await self._api.get_compliance_job(self._state.active_job_id)
        except RetryableSourceError as error:
            if error.http_status not in (400, 404):
                raise
            response = {}
        return response.get("data") or {"status": "expired"}

    async def _upload_ids(self, job: dict[str, Any], ids: list[str]) -> None:
        # A job's URLs are signed, so they are requested verbatim and without the token.
        url, headers = URL(job["upload_url"], encoded=True), {"Content-Type": "text/plain"}
        body = "\n".join(ids).encode()
        async with self._context.http.put(url, data=body, headers=headers) as response:
            response.raise_for_status()

    async def _apply_results(self, results: list[dict[str, Any]]) -> list[str]:
        """Delete and update the posts in `results`, and return the ids of the edited ones."""
        deleted, edited = [], []
        for result in results:
            reason = result.get("reason") or ""
            if "edit" in reason:
                edited.append(str(result["id"]))
            elif (
                result.get("action") == "delete" and reason != "scrub_geo"
            ):  # no location is stored
                deleted.append(str(result["id"]))
        await self._delete_posts(deleted)
        applied = set(self._state.edited_ids)
        new_edits = [each for each in edited if each not in applied]
        for start in range(0, len(new_edits), LOOKUP_SIZE):
            await self._apply_edits(new_edits[start : start + LOOKUP_SIZE])
        log.info(
            "x: the compliance job found %d deletions and %d edits", len(deleted), len(new_edits)
        )
        return edited

    async def _apply_edits(self, ids: list[str]) -> None:
        """Fetch the latest versions. The stream omits an edit that no longer matches a rule."""
        try:
            self._budget.require_posts((1 + MAX_COST_PER_POST) * len(ids))
        except SourcePausedError:
            await self._delete_posts(ids)  # X's terms forbid keeping the outdated text
            return
        originals = await self._api.get_tweets(ids)  # the default fields include the edit history
        await self._budget.record_usage(count_billed_posts(originals))
        latest_ids = [list_version_ids(tweet)[-1] for tweet in originals.get("data") or ()]
        if latest_ids:
            page = await self._api.fetch_posts("/2/tweets", ids=latest_ids)
            await self._budget.record_usage(count_billed_posts(page))
            await self._context.sink(parse_page(page))

    async def _delete_posts(self, ids: list[str]) -> None:
        if ids:
            await self._context.sink(
                Batch(deletions=[Deletion(source=X_SOURCE, id=i) for i in ids])
            )
