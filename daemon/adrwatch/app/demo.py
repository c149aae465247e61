"""Adds example decisions and assessments to the demo's database."""

from contextlib import closing

from adrwatch.config.settings import Settings
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.sources.demo import SOURCE, load_wordings
from adrwatch.store.assessments import PairKey
from adrwatch.store.decisions import save_decision
from adrwatch.store.search import find_post
from adrwatch.store.store import Store
from adrwatch_models.lexicon import Lexicon

_REVIEWER = "demo"


def save_example_reviews(settings: Settings) -> None:
    """Skip the posts and pairs that are already reviewed, so a restart overwrites nothing."""
    wordings = load_wordings()
    store = Store(settings)
    with closing(store.database) as database:
        for each in wordings["decisions"]:
            key = store.hasher.hash_post(SOURCE, each["id"])
            if (post := find_post(database, key)) and not post.decisions:
                save_decision(database, key, each["status"], _REVIEWER, each["comment"])
        snapshot = SignalSnapshot(database, Lexicon(settings.detector_options))
        for each in wordings["assessments"]:
            pair = snapshot.find_pair(PairKey(each["drug"], each["reaction"]))
            if pair and not any(entry.assessor for entry in snapshot.trails.get(pair.key, [])):
                snapshot.assess_pair(pair.key, each["status"], each["note"], _REVIEWER)
