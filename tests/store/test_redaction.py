import pytest

from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.assessments import PairKey
from adrwatch.store.decisions import save_decision
from adrwatch.store.erasure import erase_posts
from adrwatch.store.redaction import Redactor
from adrwatch.store.scrub import scrub_if_pending
from adrwatch_models.lexicon import Lexicon
from support.samples import FLAGGED

TEXT = "I fainted at my sister's wedding in Leeds last June"


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Says (FAINTED at my  sister's wedding, in Leeds).", "Says ([erased])."),
        ("Fainted at a wedding in Leeds last June.", None),
        ("See @Rash, u/rash and carol_1984.", "See [erased], [erased] and [erased]."),
        ("A rash at 50 mg; @rashida and carol_19845 agree.", None),
        ("https://example.org/p?a=1 (123456789)", "[erased] ([erased])"),
    ],
)
def test_only_quotations_and_unambiguous_names_are_redacted(note, expected):
    identifiers = ["50", "123456789", "https://example.org/p?a=1"]
    redactor = Redactor([TEXT], identifiers, ["rash", "carol_1984"])
    assert redactor.redact_text(note) == (expected or note)


def test_forget_redacts_assessment_notes_and_comments_on_other_posts(harness):
    harness.send_records(
        {"id": "1", "author": "ann", "text": f"{TEXT}. {FLAGGED}"}, {"id": "2", "text": FLAGGED}
    )
    database, note = harness.store.database, f"Like @Ann: {TEXT}."
    for post in harness.list_posts():
        save_decision(database, bytes.fromhex(post.key), "confirmed", "eve", note)
    key = PairKey(post.findings[0].drug, post.findings[0].term)
    snapshot = SignalSnapshot(database, Lexicon())
    snapshot.assess_pair(key, "validated", note, "eve")

    assert erase_posts(harness.store, "default", [], ["ann"]) == (1, 0, [], 2)
    snapshot.refresh_assessments()
    [entry], [post] = snapshot.trails[key], harness.list_posts()
    assert (entry.status, entry.assessor) == ("validated", "eve")
    assert entry.note == post.decisions[0].comment == "Like [erased]: [erased]."
    scrub_if_pending(database)
    assert not database.path or b"Leeds" not in database.path.read_bytes()
