"""A real store behind the pipeline, for tests of what happens to a verdict once it is made."""

import asyncio
from collections import Counter

import sqlalchemy as sa

from adrwatch.alerts.post_rules import PostRules
from adrwatch.config.settings import Settings
from adrwatch.core.health import Health
from adrwatch.core.post import Batch
from adrwatch.pipeline.processor import Pipeline
from adrwatch.store.dead_letters import read_dead_letters
from adrwatch.store.reader import iter_post_pages
from adrwatch.store.store import Store
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Drug, Reaction, Screening, Verdict
from support.samples import encode_jsonl


class KeywordDetector:
    """Flags "sertraline" with "nausea", skips other languages, and raises on "poison"."""

    version = "keywords"

    def screen(self, posts):
        kept, skipped = {}, {}
        for index, post in enumerate(posts):
            drug, reaction = post.text.find("sertraline"), post.text.find("nausea")
            if "poison" in post.text:
                raise RuntimeError(post.text)
            if post.lang not in (None, "en"):
                skipped[index] = "language"
            elif min(drug, reaction) >= 0:
                drugs = [Drug("sertraline", drug, drug + 10)]
                reactions = [Reaction("nausea", reaction, reaction + 6, "sertraline", None)]
                kept[index] = Verdict(
                    post.id, True, 0.9, False, [], None, self.version, drugs, reactions
                )
        return Screening(kept, skipped, {"tweet": [0.9] * len(kept)})


class PipelineHarness:
    def __init__(self, db, **settings):
        settings = Settings(db=db, **settings)
        self.store = Store(settings)
        post_rules = PostRules(settings, Lexicon(settings.detector_options))
        self.pipeline = Pipeline(KeywordDetector(), self.store, post_rules, Health())

    def send_records(self, *records):
        """Process one batch of dicts or raw lines, and count its outcomes."""
        batch = Batch()
        batch.add_lines([r if isinstance(r, bytes) else encode_jsonl([r]) for r in records], "test")
        outcomes = Counter()
        for (_, outcome), number in asyncio.run(self.pipeline.process_batch(batch)).items():
            outcomes[outcome] += number
        assert outcomes.total() == len(records), "each record must have one outcome"
        return outcomes

    def list_posts(self):
        return [post for page in iter_post_pages(self.store.database) for post in page]

    def list_dead_letters(self):
        pages = read_dead_letters(self.store.database, self.store.cipher)
        return [letter for page in pages for letter in page]

    def list_rows(self, table):
        with self.store.database.begin_read() as connection:
            return connection.execute(sa.select(table)).all()
