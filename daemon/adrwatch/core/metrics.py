"""Every metric that adrwatch exposes. Labels are bounded, and never contain post text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Info
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from adrwatch.core.outcome import Outcome, OutcomeCounts
from adrwatch_models.manifest import KINDS, Kind, Manifest

MAX_SOURCES = 20  # anyone who can send a post can name a source
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)

RECEIVED = Counter(
    "adrwatch_received", "Records processed: the sum of adrwatch_posts_total.", ["source"]
)
POSTS = Counter("adrwatch_posts", "Records by outcome.", ["source", "outcome"])
BATCH_SIZE = Histogram(
    "adrwatch_batch_size", "Records in a batch.", buckets=(1, 4, 16, 64, 256, 1024, 2048, 4096)
)
STAGE_SECONDS = Histogram(
    "adrwatch_stage_seconds",
    "Time a batch spent in a stage: decode, detect or store.",
    ["stage"],
    buckets=_SECONDS,
)
DELAY_SECONDS = Histogram(
    "adrwatch_delay_seconds",
    "Time from a message entering the topic or channel until its posts were committed.",
    buckets=_SECONDS,
)
CONSUMER_LAG = Gauge(
    "adrwatch_consumer_lag", "Messages waiting for this worker, in its partitions or channel."
)
EXPIRED_UNREAD = Counter(
    "adrwatch_expired_unread", "Messages that left the topic before their offsets were committed."
)
DEAD_LETTER_FLOOD = Gauge(
    "adrwatch_dead_letter_flood", "1 while dead letters exceed `flood_share` of recent records."
)
LAST_BATCH = Gauge("adrwatch_last_batch_timestamp_seconds", "When a batch last finished.")
RETRIES = Counter("adrwatch_retries", "Attempts that found the database or broker unavailable.")
MODEL = Info("adrwatch_model", "The version of the loaded model.")

SOURCE_CONNECTED = Gauge("adrwatch_source_connected", "1 while a stream is open.", ["source"])
SOURCE_STOPPED = Gauge(
    "adrwatch_source_stopped", "1 after a rejected token, or at X's monthly cap.", ["source"]
)
SOURCE_POSITION = Gauge(
    "adrwatch_source_position_timestamp_seconds",
    "The time up to which a stream has been read and saved. Its age is the source's freshness.",
    ["source"],
)
SOURCE_RECONNECTS = Counter(
    "adrwatch_source_reconnects", "Connections that ended or failed.", ["source", "cause"]
)
SOURCE_BAD_LINES = Counter("adrwatch_source_bad_lines", "Unreadable messages.", ["source"])
SOURCE_GAPS = Counter("adrwatch_source_gaps", "Intervals whose posts were missed.", ["source"])
SOURCE_GAP_SECONDS = Counter("adrwatch_source_gap_seconds", "Total duration of gaps.", ["source"])
X_POSTS_READ = Gauge("adrwatch_x_posts_read", "Posts read from X this month.")
X_MONTHLY_CAP = Gauge(
    "adrwatch_x_monthly_cap", "The monthly cap on posts read; 0 where X is not running."
)
X_COMPLIANCE = Gauge(
    "adrwatch_x_compliance_timestamp_seconds", "When the last completed compliance job began."
)

ALERTS = Counter(
    "adrwatch_alerts",
    "Alerts by outcome: sent, muted, withdrawn or failed.",
    ["channel", "outcome"],
)
ALERT_FAILURES = Counter("adrwatch_alert_failures", "Attempts to send that failed.", ["channel"])
ALERT_DELAY_SECONDS = Histogram(
    "adrwatch_alert_delay_seconds",
    "Time from raising an alert until its receiver accepted it.",
    ["channel"],
    buckets=(1, 5, 15, 60, 300, 900, 3600, 7200, 21_600, 86_400),
)
ALERTS_UNSENT = Gauge("adrwatch_alerts_unsent", "Alerts in the shared outbox.", ["channel"])
ALERT_OVERDUE_SECONDS = Gauge(
    "adrwatch_alert_overdue_seconds",
    "How long the oldest unsent alert has waited beyond its channel's grouping time.",
    ["channel"],
)
ALERT_CHANNEL_UP = Gauge("adrwatch_alert_channel_up", "0 if the last attempt failed.", ["channel"])
ALERT_RULE_CHECKED = Gauge(
    "adrwatch_alert_rule_checked_timestamp_seconds",
    "When a spike or signal rule was last applied, by any worker.",
    ["rule"],
)


class _ScoreHistogram(Collector):
    """A histogram that observes a batch per call. prometheus_client's observes one value."""

    _BOUNDS = np.arange(1, 10) / 10

    def __init__(self) -> None:
        self._counts = {kind: np.zeros(len(self._BOUNDS) + 1, dtype=np.int64) for kind in KINDS}
        self._sums = dict.fromkeys(KINDS, 0.0)
        self._expected: dict[Kind, list[float]] = {}

    def set_expected_shares(self, manifest: Manifest) -> None:
        self._expected = {kind: each.score_shares for kind, each in manifest.decisions.items()}

    def observe_scores(self, kind: Kind, scores: Sequence[float]) -> None:
        buckets = np.searchsorted(self._BOUNDS, scores)
        batch_counts = np.bincount(buckets, minlength=len(self._BOUNDS) + 1)
        self._counts[kind] = self._counts[kind] + batch_counts
        self._sums[kind] += sum(scores)

    def collect(self) -> Iterator[HistogramMetricFamily | GaugeMetricFamily]:
        bounds = [*map(str, self._BOUNDS), "+Inf"]
        observed = HistogramMetricFamily(
            "adrwatch_score", "Scores of the posts that a network classified.", labels=["kind"]
        )
        for kind, counts in self._counts.items():
            buckets = list(zip(bounds, accumulate(counts.tolist()), strict=True))
            observed.add_metric([kind], buckets, self._sums[kind])
        expected = GaugeMetricFamily(
            "adrwatch_score_expected_ratio",
            "The share of scores up to `le`, by the model's manifest.",
            labels=["kind", "le"],
        )
        for kind, shares in self._expected.items():
            for bound, share in zip(bounds, accumulate(shares), strict=True):
                expected.add_metric([kind, bound], share)
        yield from (observed, expected)


SCORES = _ScoreHistogram()
REGISTRY.register(SCORES)

_sources: set[str] = set()


def count_outcomes(outcome_counts: OutcomeCounts) -> None:
    for (source, outcome), count in outcome_counts.items():
        label = _get_source_label(source)
        RECEIVED.labels(label).inc(count)
        POSTS.labels(label, outcome).inc(count)


def _get_source_label(source: str) -> str:
    if source not in _sources:
        if len(_sources) >= MAX_SOURCES or not source.isprintable():
            return "other"
        _sources.add(source)
        for outcome in Outcome:  # so that rate() sees a rare outcome's first increment
            POSTS.labels(source, outcome)
    return source
