import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from adrwatch.alerts.aggregate_rules import AggregateRules
from adrwatch.alerts.post_rules import PostRules
from adrwatch.alerts.sender import AlertSender
from adrwatch.config.settings import Settings
from adrwatch.store.outbox import load_backlogs
from adrwatch.store.store import Store
from adrwatch_models.lexicon import Lexicon
from support.receivers import WebhookReceiver
from support.reporting import commit_reports


class AlertHarness:
    """A store with one channel, `out`, and a clock that a test can advance."""

    def __init__(self, db, channel, rules=None, settings=None, **alerts):
        rules = {name: {"channels": "out", **rule} for name, rule in (rules or {"all": {}}).items()}
        alerts |= {"channels": {"out": channel}, "rules": rules}
        self.settings = Settings(db=db, alerts=alerts, **settings or {})
        self.store = Store(self.settings)
        self._lexicon = Lexicon(self.settings.detector_options)
        self._aggregate_rules = AggregateRules(self.settings, self.store.database, self._lexicon)
        self._post_rules = PostRules(self.settings, self._lexicon)
        self._clock_offset = timedelta()

    def get_time(self):
        return datetime.now(UTC) + self._clock_offset

    def add_posts(self, *flagged):
        commit_reports(self.store, *flagged, post_rules=self._post_rules)
        return self

    def advance_clock(self, **period):
        self._clock_offset += timedelta(**period)
        return self

    def check_rules(self):
        self._aggregate_rules.evaluate_rules(self.advance_clock(minutes=5).get_time())
        return self.send_alerts()

    def send_alerts(self, workers=1):
        """Send every due alert from `workers` new senders."""

        async def run_sender():
            sender = AlertSender("out", self.settings, self.store.database, self._lexicon)
            while await sender.send_due_alerts(self.get_time()):
                pass
            await sender._channel.aclose()

        async def run_senders():
            await asyncio.gather(*(run_sender() for _ in range(workers)))

        asyncio.run(run_senders())
        return self

    @property
    def backlog(self):
        return load_backlogs(self.store.database)["out"]


@pytest.fixture
def receiver():
    with WebhookReceiver() as server:
        yield server


@pytest.fixture
def create_harness(request, tmp_path):
    """Return an AlertHarness factory: for both databases if the test uses `db`, else SQLite."""
    uses_db = "db" in request.fixturenames
    db = request.getfixturevalue("db") if uses_db else f"sqlite:///{tmp_path}/alerts.db"
    harnesses = []

    def make_harness(*arguments, **options):
        harnesses.append(AlertHarness(db, *arguments, **options))
        return harnesses[-1]

    yield make_harness
    for harness in harnesses:
        harness.store.database.close()
