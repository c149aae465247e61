"""Stores posts with verdicts that a test chooses, and no detector."""

from datetime import UTC, datetime
from itertools import count

from adrwatch.alerts.post_rules import PostRules
from adrwatch.config.settings import Settings
from adrwatch.core.post import Deletion, Post
from adrwatch.pipeline.processor import commit_detections
from adrwatch.store.findings import split_ingredients
from adrwatch.store.rows import DetectionBatch
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.verdict import Drug, Reaction, Verdict

NO_RULES = PostRules(Settings.model_construct(), Lexicon())
_numbers = count()


def make_report(drugs="sertraline", terms="nausea", *, listed=None, findings=None, **fields):
    """Return a post and its verdict. Other fields go to whichever of the two has them.

    `drugs` and `terms` are names joined by "+", and each drug is the suspect of each term.
    `findings` replaces these pairs with tuples of (drug, term[, serious[, listed]]).
    """
    number = next(_numbers)
    names = [name for name in drugs.split("+") if name]
    if findings is None:
        findings = [(name, term or None) for term in terms.split("+") for name in names or [None]]
    reactions = [_make_reaction(*finding, default_listed=listed) for finding in findings]
    suspects = [name for each in reactions for name in split_ingredients(each.drug)]
    mentions = [
        Drug(name, 0, 1, "suspect" if name in suspects else "concomitant")
        for name in dict.fromkeys(names + suspects)
    ]
    defaults = {
        "adr": True,
        "score": 0.9,
        "serious": any(each.serious for each in reactions),
        "marks": [],
        "seriousness": [],
        "details": None,
    }
    values = {name: fields.pop(name, default) for name, default in defaults.items()}
    fields.setdefault("posted_at", datetime.now(UTC))
    post = Post(**{"id": f"p{number}", "text": f"wording w{number}x"} | fields)
    return post, Verdict(
        post.id, **values, sentiment=None, model="m", drugs=mentions, reactions=reactions
    )


def _make_reaction(drug, term, serious=False, listed=None, *, default_listed):
    return Reaction(term, 2, 3, drug, default_listed if listed is None else listed, serious)


def make_reports(number, *names, **fields):
    return [make_report(*names, **fields) for _ in range(number)]


def commit_reports(store, *flagged, post_rules=NO_RULES):
    commit_detections(store, post_rules, DetectionBatch(datetime.now(UTC), flagged=list(flagged)))


def delete_post(store, post_id):
    detections = DetectionBatch(datetime.now(UTC), deletions=[Deletion(id=post_id)])
    commit_detections(store, NO_RULES, detections)


def hash_post_id(store, post_id):
    return store.hasher.hash_post("default", post_id)
