"""The one batch path, shared by Kafka, the embedded channel and `ingest`: detect, then commit."""

import asyncio
import collections
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Protocol

from adrwatch.alerts.post_rules import PostRules
from adrwatch.core import metrics
from adrwatch.core.errors import UnavailableError, UserError
from adrwatch.core.health import Health
from adrwatch.core.outcome import UNKNOWN_SOURCE, Outcome, OutcomeCounts
from adrwatch.core.post import Batch, Post, decode_record
from adrwatch.core.retry import retry_while_unavailable
from adrwatch.store.dead_letters import DeadLetter
from adrwatch.store.rows import DetectionBatch
from adrwatch.store.store import Store
from adrwatch_models.verdict import Screening

log = logging.getLogger(__name__)

_SELF_TEST_POSTS = (
    Post(text="Sertraline gave me terrible nausea.", kind="tweet"),
    Post(text="It gave me terrible nausea.", kind="review", drug="sertraline", rating=1),
)


class BatchDetector(Protocol):
    """What the pipeline needs of a Detector."""

    @property
    def version(self) -> str: ...

    def screen(self, posts: Sequence[Post], /) -> Screening: ...


class Pipeline:
    """Processes one batch at a time, off the event loop."""

    def __init__(
        self,
        detector: BatchDetector,
        store: Store,
        post_rules: PostRules,
        health: Health,
        timeout_seconds: float = math.inf,
    ) -> None:
        self._detector = detector
        self._store = store
        self._post_rules = post_rules
        self._health = health
        self._timeout_seconds = timeout_seconds
        self._thread = ThreadPoolExecutor(1, "pipeline")
        metrics.MODEL.info({"version": detector.version})

    async def process_batch(self, batch: Batch, *, self_test: bool = False) -> OutcomeCounts:
        """Return once the batch is committed, with exactly one outcome for each of its records.

        Waits `timeout_seconds` for an unavailable database. If it raises, nothing was counted and
        the batch may be sent again. With `self_test`, a detector that fails on valid posts too
        raises UserError, so that a faulty deployment produces no dead letters.
        """
        detections, outcome_counts = await self._detect_batch(batch)
        if self_test and detections.failed:
            await self.run_stage("detect", self._test_detector)
        if detections:
            outcome_counts += await retry_while_unavailable(
                lambda: self._commit_batch(detections), self._timeout_seconds
            )
        metrics.count_outcomes(outcome_counts)
        metrics.BATCH_SIZE.observe(len(batch))
        metrics.LAST_BATCH.set_to_current_time()
        return outcome_counts

    async def retry_dead_letters(self, letters: Sequence[DeadLetter]) -> OutcomeCounts:
        """Process dead letters again. Each one that succeeds is deleted."""
        batch, readable = Batch(), []
        for letter in letters:
            with suppress(ValueError):
                batch.add_record(decode_record(letter.raw, letter.source))
                readable.append(letter.seq)
        detections, outcome_counts = await self._detect_batch(batch)
        detections.retried = readable
        outcome_counts[UNKNOWN_SOURCE, Outcome.DEAD_LETTERED] += len(letters) - len(readable)
        return outcome_counts + await retry_while_unavailable(
            lambda: self._commit_batch(detections), self._timeout_seconds
        )

    async def run_stage[T](self, stage: str, work: Callable[[], T]) -> T:
        """Run blocking work on the pipeline's thread, with metrics and a health check."""
        with self._health.track_step(), metrics.STAGE_SECONDS.labels(stage).time():
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def _detect_batch(self, batch: Batch) -> tuple[DetectionBatch, OutcomeCounts]:
        """Return the records to store, and the outcomes that the store does not count."""
        detections = DetectionBatch(
            datetime.now(UTC), deletions=batch.deletions, unreadable=batch.unreadable
        )
        counts = OutcomeCounts((deletion.source, Outcome.DELETED) for deletion in batch.deletions)

        def detect_posts() -> None:
            for posts, result in self._screen_posts(batch.posts):
                if isinstance(result, str):
                    detections.failed.append((posts[0], result))
                    continue
                for kind, scores in result.scores.items():
                    metrics.SCORES.observe_scores(kind, scores)
                detections.flagged += [(posts[i], result.kept[i]) for i in sorted(result.kept)]
                detections.unflagged_edits += _list_unflagged_edits(posts, result)
                counts.update(_count_unflagged(posts, result))

        if batch.posts:
            await self.run_stage("detect", detect_posts)
        if failed := detections.failed:
            log.error("%s. Posts that it failed on: %d.", failed[0][1], len(failed))
        return detections, counts

    async def _commit_batch(self, detections: DetectionBatch) -> OutcomeCounts:
        try:
            outcome_counts = await self.run_stage(
                "store", lambda: commit_detections(self._store, self._post_rules, detections)
            )
        except UnavailableError:
            self._health.set_problem("store", "waiting to commit a batch")
            raise
        self._health.set_problem("store", None)
        return outcome_counts

    def _test_detector(self) -> None:
        for _, result in self._screen_posts(_SELF_TEST_POSTS):
            if isinstance(result, str):
                raise UserError(
                    f"{result} on a built-in valid post, so the input is not the cause. The batch "
                    "is unacknowledged. Check `model` and the memory limit, then restart."
                )

    def _screen_posts(
        self, posts: Sequence[Post]
    ) -> Iterator[tuple[Sequence[Post], Screening | str]]:
        """Yield slices of `posts`, each with its result or, for a single post, a failure reason."""
        result: Screening | str
        try:
            result = self._detector.screen(posts)
        except Exception as error:
            result = f"The detector raised {type(error).__name__}"  # its message could quote a post
        # Bisection both reduces memory use and isolates a post that the detector fails on.
        if isinstance(result, str) and (half := len(posts) // 2):
            yield from self._screen_posts(posts[:half])
            yield from self._screen_posts(posts[half:])
        else:
            yield posts, result


def commit_detections(
    store: Store, post_rules: PostRules, detections: DetectionBatch
) -> OutcomeCounts:
    """Build the rows, evaluate `post_rules` on them, and commit each post with its alerts."""
    batch = store.rows.build_write_batch(detections)
    post_rules.attach_alerts(batch)
    return store.commit_batch(batch)


def _list_unflagged_edits(posts: Sequence[Post], screening: Screening) -> list[Post]:
    return [
        post
        for index, post in enumerate(posts)
        if post.edited_at is not None and index not in screening.kept and not post.repost_of
    ]


def _count_unflagged(posts: Sequence[Post], screening: Screening) -> OutcomeCounts:
    unflagged = collections.Counter([post.source for post in posts])
    unflagged.subtract(posts[index].source for index in (*screening.kept, *screening.skipped))
    counts = OutcomeCounts((posts[index].source, Outcome.SKIPPED) for index in screening.skipped)
    return counts + OutcomeCounts(
        {(source, Outcome.NOT_FLAGGED): n for source, n in unflagged.items()}
    )
