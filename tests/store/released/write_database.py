"""Writes the databases that sqlite.sql and postgresql.sql are dumps of. All posts are synthetic.

Run it with the packages of commit 3c739dd on the path: `python write_database.py URL`. Then dump
with `sqlite3.Connection.iterdump` or `pg_dump --inserts --no-owner`, without comments and settings.
"""

import sys
from datetime import UTC, datetime

from adrwatch.post import Deletion, Post

from adrwatch.config import Settings
from adrwatch.store.decisions import Coded, decide
from adrwatch.store.rows import Screened
from adrwatch.store.store import Store
from adrwatch_models.verdict import Drug, Reaction, Verdict

POSTED_AT = datetime(2026, 3, 1, 12, tzinfo=UTC)
VOMITING = [Coded("vomiting", "sertraline"), Coded(None, "sertraline"), Coded("rash", "aspirin")]
TREMOR = [Coded("tremor", "sertraline"), Coded("headache", "sertraline")]


def make_report(post_id, text=None, drugs=None, adr=True, serious=False, **fields):
    text = f"sertraline, aspirin: nausea and headache ({text or post_id})"
    drugs = drugs or [Drug("sertraline", 0, 10), Drug("aspirin", 12, 19)]
    spans = [("nausea", 21, 27), ("headache", 32, 40)] if adr else []
    reactions = [Reaction(*span, drugs[0].name, None) for span in spans]
    post = Post(id=post_id, text=text, **{"posted_at": POSTED_AT} | fields)
    return post, Verdict(post_id, adr, 0.9, serious, [], None, "m", drugs, reactions)


def record_decision(post_id, status, coding=None):
    key = store.hasher.post("default", post_id)
    assert decide(store.database, key, status, "kim", f"{status} {post_id}", coding)


store = Store(Settings(db=sys.argv[1], hash_key="the key of the released database"))
reports = [
    *map(make_report, ["confirmed", "rejected", "recoded", "reopened", "erased"]),
    make_report("copy", "recoded"),
    make_report("orphan", "erased"),
    make_report("undated", posted_at=None, serious=True),
    make_report("private", source="x"),
    make_report("exposure", adr=False),
    make_report("combination", drugs=[Drug("oxycodone", 0, 10), Drug("acetaminophen", 0, 10)]),
]
store.commit(Screened(datetime.now(UTC), flagged=reports))
record_decision("confirmed", "confirmed")
record_decision("rejected", "rejected")
record_decision("recoded", "recoded", TREMOR)
record_decision("recoded", "recoded", VOMITING)
record_decision("reopened", "recoded", TREMOR)
record_decision("reopened", "open")
record_decision("erased", "recoded", TREMOR)
record_decision("exposure", "recoded", [Coded("tremor", "sertraline")])
store.commit(Screened(datetime.now(UTC), deletions=[Deletion(id="erased")]))
store.database.close()
