import pytest
import sqlalchemy as sa

from adrwatch.core.errors import UserError
from adrwatch.store.decisions import save_decision
from adrwatch.store.findings import Coded
from adrwatch.store.history import load_decision_history
from adrwatch.store.tables import decision_notes, decisions, posts
from support.samples import FLAGGED


def record_decision(harness, post_id, *decision):
    return save_decision(
        harness.store.database, harness.store.hasher.hash_post("default", post_id), *decision
    )


def get_statuses(harness):
    return {row.id: row.status for row in harness.list_rows(posts)}


def test_a_decision_covers_copies_that_came_before_and_after(harness):
    harness.send_records(
        {"id": "1", "text": FLAGGED},
        {"id": "2", "text": f"RT @ann: {FLAGGED}"},
        {"id": "other", "text": f"{FLAGGED} too"},
    )
    coding = [Coded("vomiting", "sertraline"), Coded("headache", "sertraline")]
    assert record_decision(harness, "1", "recoded", "kim", "", coding)
    harness.send_records({"id": "3", "text": f"@bob {FLAGGED}!"})
    assert get_statuses(harness) == {
        "1": "recoded",
        "2": "recoded",
        "3": "recoded",
        "other": "open",
    }
    for post in harness.list_posts():
        first = post.reactions[0]
        assert post.text[first.start : first.end] == "nausea"
        expected = ["nausea"] if post.id == "other" else ["vomiting", "headache"]
        assert [reaction.term for reaction in post.reactions] == expected
    assert not record_decision(harness, "absent", "rejected", "kim")


def test_new_words_reopen_a_post_and_keep_its_trail(harness):
    harness.send_records({"id": "1", "text": FLAGGED})
    record_decision(harness, "1", "rejected", "kim", "a joke")
    harness.send_records({"id": "1", "text": f"{FLAGGED}!", "edited_at": "2026-01-01T00:00:00Z"})
    assert get_statuses(harness) == {"1": "rejected"}
    harness.send_records(
        {"id": "1", "text": f"{FLAGGED}, really", "edited_at": "2026-01-02T00:00:00Z"}
    )
    assert get_statuses(harness) == {"1": "open"}
    with harness.store.database.begin_read() as connection:
        [[decision]] = load_decision_history(connection, harness.list_rows(posts)).values()
    assert (decision.status, decision.reviewer, decision.comment) == ("rejected", "kim", "a joke")


def test_erasing_a_post_leaves_only_who_decided_and_when(harness):
    harness.send_records({"id": "1", "text": FLAGGED})
    record_decision(harness, "1", "recoded", "kim", FLAGGED, [Coded("vomiting", "sertraline")])
    harness.send_records({"id": "1", "deleted": True})
    assert harness.list_rows(decision_notes) == []
    [row] = harness.list_rows(decisions)
    assert row.reviewer == "kim" and "sertraline" not in repr(row)


def test_the_trail_cannot_be_rewritten(harness):
    harness.send_records({"id": "1", "text": FLAGGED})
    record_decision(harness, "1", "confirmed", "kim")
    for statement in (
        sa.delete(decisions),
        sa.update(decisions).values(reviewer="lee"),
        sa.update(decision_notes).values(comment="other"),
    ):
        with (
            pytest.raises(UserError, match="append-only"),
            harness.store.database.begin_write() as connection,
        ):
            connection.execute(statement)
