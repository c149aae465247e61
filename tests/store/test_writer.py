import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from adrwatch.core.errors import UnavailableError
from adrwatch.core.post import STREAMED_DELETION
from adrwatch.store.filters import PostFilter
from adrwatch.store.hashing import Hasher
from adrwatch.store.search import count_posts
from adrwatch.store.tables import dead_letters, drugs, findings, posts, reactions, tombstones
from support import workload
from support.reporting import commit_reports, make_report
from support.samples import FLAGGED, UNFLAGGED
from support.stores import PipelineHarness

ORIGINAL = {"id": "1", "author": "ann", "text": f"{FLAGGED} (original)"}
EDIT = {**ORIGINAL, "text": f"{FLAGGED} (edit)", "edited_at": "2024-01-01T00:00:00Z"}
RETRACTION = {**ORIGINAL, "text": UNFLAGGED, "edited_at": "2024-01-02T00:00:00Z"}
LAST_EDIT = {**ORIGINAL, "text": f"{FLAGGED} (last)", "edited_at": "2024-01-03T00:00:00Z"}
REPOST = {"id": "2", "author": "bob", "repost_of": "1", "text": f"RT {FLAGGED}"}
DEACTIVATION = {"author": "ann", "deleted": True, "posted_before": "2024-02-01T00:00:00Z"}
BEFORE = {**ORIGINAL, "id": "0", "posted_at": "2024-01-31T23:59:59Z"}
AFTER = {**ORIGINAL, "posted_at": "2024-02-02T00:00:01Z"}

SCENARIOS = {
    "an edit wins": ([ORIGINAL, EDIT, REPOST], EDIT),
    "the original beats a repost": ([ORIGINAL, REPOST], ORIGINAL),
    "a repost represents its original": ([REPOST, {**REPOST, "id": "3"}], REPOST),
    "a truncated repost removes nothing": ([ORIGINAL, {**REPOST, "text": "RT"}], ORIGINAL),
    "an unflagged edit removes": ([ORIGINAL, EDIT, RETRACTION, REPOST], None),
    "a later edit restores": ([EDIT, RETRACTION, LAST_EDIT], LAST_EDIT),
    "a deletion is final": ([ORIGINAL, LAST_EDIT, REPOST, {"id": "1", "deleted": True}], None),
    "an account is deleted": ([ORIGINAL, REPOST, {"author": "ann", "deleted": True}], None),
    "an account deletion removes a repost of its post": (
        [REPOST | {"original_author": "ann"}, {"author": "ann", "deleted": True}],
        None,
    ),
    "an account is reactivated": ([BEFORE, DEACTIVATION, AFTER], AFTER),
    "a reactivated account is deleted": (
        [DEACTIVATION, AFTER, {"author": "ann", "deleted": True}],
        None,
    ),
    "another account is deleted": (
        [ORIGINAL, REPOST, {"author": "bob", "deleted": True}],
        ORIGINAL,
    ),
}


@pytest.mark.parametrize(("records", "survivor"), SCENARIOS.values(), ids=SCENARIOS)
def test_the_result_is_the_same_in_any_order_and_batching(harness, records, survivor):
    expected = {}
    for number, order in enumerate(itertools.permutations(records)):
        for record in order:
            harness.send_records({**record, "source": f"apart-{number}"})
        harness.send_records(*({**record, "source": f"together-{number}"} for record in order))
        if survivor:
            for way in ("apart", "together"):
                expected[f"{way}-{number}", "1"] = survivor["text"]
    assert {(post.source, post.id): post.text for post in harness.list_posts()} == expected
    assert len(harness.list_rows(drugs)) == len(harness.list_rows(reactions)) == len(expected)


def test_a_long_mixed_stream_gives_the_same_rows_when_shuffled(db, tmp_path):
    lines = list(workload.generate_lines(3_000, seed=4, eventful=0.9))
    PipelineHarness(f"sqlite:///{tmp_path}/in-order.db", hash_key=workload.HASH_KEY).send_records(
        *lines
    )
    random.Random(4).shuffle(lines)
    harness = PipelineHarness(db, hash_key=workload.HASH_KEY)
    for start in range(0, len(lines), 150):
        harness.send_records(*lines[start : start + 150])
    workload.assert_same_contents(db, f"sqlite:///{tmp_path}/in-order.db")


def test_workers_racing_over_the_same_posts_agree(db):
    records = [
        {**record, "source": name}
        for name, (scenario, _) in SCENARIOS.items()
        for record in scenario
    ]

    def run_worker(seed):
        harness = PipelineHarness(db)
        for record in random.Random(seed).sample(records, len(records)):
            harness.send_records(record)
        return harness

    with ThreadPoolExecutor(3) as pool:
        harness, *_ = pool.map(run_worker, range(3))
    expected = {name: survivor["text"] for name, (_, survivor) in SCENARIOS.items() if survivor}
    assert {post.source: post.text for post in harness.list_posts()} == expected


def test_sending_again_changes_nothing(harness):
    harness.send_records(ORIGINAL, b"broken")
    before = harness.list_rows(posts), harness.list_rows(dead_letters)
    assert harness.send_records(ORIGINAL, b"broken") == {"duplicate": 1, "dead_lettered": 1}
    assert (harness.list_rows(posts), harness.list_rows(dead_letters)) == before


def test_stored_text_is_masked_and_offsets_hold(harness):
    text = f"😀\x00\ud800 @ann_b ann@example.org 202-555-0143 {FLAGGED}"
    harness.send_records(
        {"id": "a\x00", "author": "ann", "text": text, "posted_at": "2024-03-01T01:00+02"}
    )
    [post] = harness.list_posts()
    assert "ann" not in post.text + post.author and "555" not in post.text
    assert post.text[post.drugs[0].start : post.drugs[0].end] == "sertraline"
    assert post.text[post.reactions[0].start : post.reactions[0].end] == "nausea"
    assert post.posted_at.isoformat() == "2024-02-29T23:00:00+00:00"


def test_findings_only_keeps_nothing_to_read_and_can_still_be_deleted(harness):
    details = {"source": "x", "id": "secret", "author": "secret", "url": "secret"}
    harness.send_records(
        {**details, "text": f"secret {FLAGGED}", "posted_at": "2024-03-01T12:34:56Z"}
    )
    assert "secret" not in repr(harness.list_rows(posts))
    [post] = harness.list_posts()
    assert (post.author, post.posted_at, str(post.day)) == (None, None, "2024-03-01")
    assert (post.reactions[0].drug, post.reactions[0].term) == ("sertraline", "nausea")
    harness.send_records({"source": "x", "id": "secret", "deleted": True})
    assert harness.list_posts() == []


def test_copies_share_a_text_hash(harness):
    copy = f"RT @ann: {FLAGGED}!! https://example.org/a"
    harness.send_records({"text": FLAGGED}, {"text": copy}, {"text": f"{FLAGGED} again"})
    first, second, third = (row.text_hash for row in sorted(harness.list_rows(posts)))
    assert first == second != third


def test_a_text_hash_covers_exactly_the_words():
    """Stored hashes must remain valid, so this is the definition in regular expressions."""
    hasher, rng = Hasher("secret"), random.Random(1)
    parts = [*"aZ_9 .\t\x1c\0éß’😀\u0301\xa0\ud800", "RT", "http://", "https://"]
    for _ in range(3_000):
        text = "".join(rng.choices(parts, k=rng.randrange(9)))
        words = re.findall(r"\w+", re.sub(r"https?://\S+|^rt\b", " ", text.casefold()))
        assert hasher.hash_text(text) == hasher.hash_bytes(f"text {' '.join(words)}".encode())


def test_a_post_is_searchable_before_and_after_it_is_indexed(postgres, monkeypatch):
    def list_states():
        with database.begin_read() as connection:
            query = "SELECT words NOTNULL FROM post_search ORDER BY post"
            is_indexed = connection.exec_driver_sql(query).scalars().all()
        return is_indexed, count_posts(database, PostFilter(q="tremors"))

    harness = PipelineHarness(postgres.create_database(), retention_days=1)
    database = harness.store.database
    records = [{"id": str(number), "text": f"{FLAGGED}/tremor"} for number in range(3)]
    with monkeypatch.context() as crash:
        crash.setattr("adrwatch.store.writer.index_pending_posts", lambda *_: None)
        harness.send_records(*records)
    assert list_states() == ([False] * 3, 3)
    harness.send_records({"id": "0", "deleted": True}, *records)
    assert list_states() == ([True] * 2, 2)
    harness.store.delete_expired(datetime.now(UTC) + timedelta(2))
    assert list_states() == ([], 0)


def test_a_deletion_removes_the_child_rows(harness):
    harness.send_records(*({"id": name, "text": FLAGGED} for name in "ab"))
    harness.send_records({"id": "a", "deleted": True})
    [post] = harness.list_rows(posts)
    for table in (drugs, reactions, findings):
        assert {row.post for row in harness.list_rows(table)} == {post.seq}


@pytest.mark.parametrize("target", [{"id": "1"}, {"author": "ann"}])
def test_a_deletion_reaches_a_post_in_a_dead_letter(harness, target):
    poison = {**ORIGINAL, "text": "poison"}
    harness.send_records(poison)
    harness.send_records({**target, "deleted": True})
    assert harness.send_records(poison) == {"deleted": 1}
    assert harness.list_rows(dead_letters) == []


def test_dead_letters_expire_and_then_tombstones(harness):
    harness.send_records(b"broken", {"source": "x", "text": "poison"}, {"id": "1", "deleted": True})
    left = []
    for days in (0, 2, 8, 91):
        harness.store.delete_expired(datetime.now(UTC) + timedelta(days))
        left.append((len(harness.list_rows(dead_letters)), len(harness.list_rows(tombstones))))
    assert left == [(2, 1), (1, 1), (0, 1), (0, 0)]


@pytest.mark.parametrize("order", [1, -1])
def test_an_account_kept_as_findings_can_be_reactivated(db, order):
    harness = PipelineHarness(db, sources={"default": {"keep": "findings"}})
    for record in [BEFORE, DEACTIVATION, AFTER][::order]:
        harness.send_records(record)
    assert [post.day.isoformat() for post in harness.list_posts()] == ["2024-02-02"]


@pytest.mark.parametrize(("broker", "lifetime_days"), [(None, 1), ("127.0.0.1:9092", 8)])
def test_a_streamed_deletion_of_an_unknown_post_expires_early(db, broker, lifetime_days):
    harness = PipelineHarness(db, broker=broker)
    harness.send_records(ORIGINAL, {"id": "from a file", "deleted": True})
    names = [{"id": "1"}, {"id": "from a file"}, {"id": "unknown"}, {"author": "unknown"}]
    harness.send_records(*(name | STREAMED_DELETION for name in names))
    assert harness.send_records(ORIGINAL | {"id": "unknown"}) == {"deleted": 1}
    row_counts = []
    for days in (lifetime_days - 0.1, lifetime_days + 0.1, 91):
        harness.store.delete_expired(datetime.now(UTC) + timedelta(days))
        row_counts.append(len(harness.list_rows(tombstones)))
    assert row_counts == [4, 2, 0]


def test_a_batch_split_into_transactions_gives_the_same_outcomes(harness, monkeypatch):
    monkeypatch.setattr("adrwatch.store.writer._MAX_COST", 1)
    deleted = [ORIGINAL | {"id": "5"}, {"id": "5", "deleted": True}]
    outcomes = harness.send_records(REPOST, ORIGINAL, EDIT, BEFORE, *deleted, b"broken")
    assert outcomes == {"stored": 2, "duplicate": 2, "deleted": 2, "dead_lettered": 1}
    assert [post.text for post in harness.list_posts()] == [EDIT["text"], BEFORE["text"]]


def test_a_full_disk_during_copy_is_retryable(postgres):
    store = PipelineHarness(postgres.create_database()).store
    with store.database.begin_write() as connection:
        connection.exec_driver_sql(
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full;"
            " END $$; CREATE TRIGGER fail BEFORE INSERT ON posts EXECUTE FUNCTION fail()"
        )
    with pytest.raises(UnavailableError, match="disk_full"):
        commit_reports(store, make_report())
