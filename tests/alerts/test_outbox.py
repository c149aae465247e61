"""Alert delivery to a real receiver, under a clock that each test advances."""

from datetime import UTC, datetime, timedelta

import pytest

from adrwatch.alerts.channels import base
from adrwatch.core.errors import UnavailableError
from adrwatch.store import writer
from adrwatch.store.decisions import save_decision
from adrwatch.store.erasure import erase_posts
from adrwatch.store.filters import PostFilter
from adrwatch.store.leases import ChannelQueue
from adrwatch.store.outbox import expire_alerts, requeue_failed_alerts
from adrwatch.store.search import count_posts
from support.receivers import HANG
from support.reporting import delete_post, hash_post_id, make_report, make_reports
from support.system import find_free_port


def list_texts(alerts):
    return [alert["post"].get("text") for alert in alerts]


def test_a_post_and_its_alert_commit_together(create_harness, receiver, db, monkeypatch):
    def reject_rows(connection, rows):
        raise UnavailableError("full")

    harness = create_harness(receiver.build_webhook_settings())
    monkeypatch.setattr(writer, "enqueue_alerts", reject_rows)
    with pytest.raises(UnavailableError):
        harness.add_posts(make_report())
    assert count_posts(harness.store.database, PostFilter()) == 0


def test_replay_edit_and_copy_raise_no_further_alert(create_harness, receiver, db):
    harness, first = (
        create_harness(receiver.build_webhook_settings()),
        make_report(id="1", text="So sick"),
    )
    harness.add_posts(first).send_alerts().add_posts(
        first, make_report(text="so sick!")
    ).send_alerts()
    edited = make_report(id="1", posted_at=first[0].posted_at, edited_at=harness.get_time())
    harness.add_posts(edited).send_alerts()
    assert harness.backlog.counts == {"sent": 1, "muted": 1}
    assert len(receiver.attempts) == 1


def test_erasure_rejection_edit_and_retention_apply_to_unsent_alerts(create_harness, receiver, db):
    harness = create_harness(
        receiver.build_webhook_settings(text=True), settings={"retention_days": 1}
    )
    posted_at = harness.get_time()
    harness.add_posts(
        *(
            make_report(id=name, text=name, posted_at=posted_at)
            for name in ("deleted", "rejected", "edited")
        )
    )
    harness.add_posts(make_report(author="bo"))
    receiver.answers = [503]
    harness.send_alerts()
    delete_post(harness.store, "deleted")
    erase_posts(harness.store, "default", [], ["bo"])
    save_decision(
        harness.store.database, hash_post_id(harness.store, "rejected"), "rejected", "ann"
    )
    harness.add_posts(
        make_report(id="edited", text="reworded", posted_at=posted_at, edited_at=harness.get_time())
    ).advance_clock(minutes=1).send_alerts()
    harness.add_posts(make_report()).store.delete_expired(harness.advance_clock(days=2).get_time())
    harness.send_alerts()
    assert list_texts(receiver.accepted) == ["reworded", None]
    assert harness.backlog.counts == {"sent": 2, "withdrawn": 3}


def test_copy_of_a_deleted_post_is_still_reported(create_harness, receiver):
    harness = create_harness(receiver.build_webhook_settings()).add_posts(
        make_report(id="1", text="same"), make_report(text="same")
    )
    delete_post(harness.store, "1")
    assert harness.send_alerts().backlog.counts == {"sent": 1, "withdrawn": 1}


def test_several_workers_send_each_alert_once(create_harness, receiver, db):
    create_harness(receiver.build_webhook_settings()).add_posts(*make_reports(250)).send_alerts(
        workers=4
    )
    assert len({alert["id"] for alert in receiver.attempts}) == len(receiver.attempts) == 250


def test_expired_lease_is_acquired_by_another_worker(create_harness, receiver, db, monkeypatch):
    harness = create_harness(receiver.build_webhook_settings()).add_posts(make_report())
    with monkeypatch.context() as patch:
        patch.setattr(ChannelQueue, "release_lease", lambda *_: None)
        harness.send_alerts()
    harness.advance_clock(seconds=30).send_alerts()
    assert len(receiver.attempts) == 1
    harness.advance_clock(seconds=31).send_alerts()
    assert receiver.attempts[0] == receiver.attempts[1], "a repeat must have the same id"


def test_retries_back_off_and_keep_the_id(create_harness, receiver, db):
    receiver.answers = [500, 302]
    receiver.refusal_headers = {"Location": f"http://{receiver.address}/signed/elsewhere"}
    harness = (
        create_harness(receiver.build_webhook_settings())
        .add_posts(make_report())
        .send_alerts()
        .send_alerts()
    )
    assert len(receiver.attempts) == 1
    harness.advance_clock(seconds=7).send_alerts().advance_clock(seconds=3).send_alerts()
    assert (len(receiver.attempts), harness.backlog.error) == (2, "the receiver returned HTTP 302")
    harness.advance_clock(seconds=10).send_alerts()
    assert receiver.attempts == receiver.accepted * 3
    assert harness.backlog.error is None


def test_retry_after_pauses_the_channel(create_harness, receiver):
    receiver.answers, receiver.refusal_headers = [429], {"Retry-After": "600"}
    harness = (
        create_harness(receiver.build_webhook_settings())
        .add_posts(*make_reports(2))
        .send_alerts()
        .advance_clock(seconds=500)
        .send_alerts()
    )
    assert len(receiver.attempts) == 1
    assert harness.advance_clock(seconds=101).send_alerts().backlog.counts == {"sent": 2}


def test_rejected_alert_does_not_block_the_next(create_harness, receiver):
    receiver.answers = [400]
    harness = create_harness(receiver.build_webhook_settings(text=True)).add_posts(
        make_report(text="1"), make_report(text="2")
    )
    harness.send_alerts().advance_clock(seconds=7).send_alerts()
    assert list_texts(receiver.attempts) == ["1", "2", "1"]


def test_http_410_disables_a_channel_until_its_url_changes(create_harness, receiver):
    receiver.answers = [410]
    create_harness(receiver.build_webhook_settings()).add_posts(
        *make_reports(2)
    ).send_alerts().advance_clock(days=2).send_alerts()
    assert len(receiver.attempts) == 1
    create_harness(
        receiver.build_webhook_settings(url=f"http://{receiver.address}/signed/new")
    ).advance_clock(days=2).send_alerts()
    assert len(receiver.accepted) == 2


def test_alert_fails_after_give_up_hours_and_can_be_requeued(create_harness, receiver, db):
    receiver.answers = [500, 410]
    harness = (
        create_harness(receiver.build_webhook_settings())
        .add_posts(make_report())
        .send_alerts()
        .advance_clock(hours=73)
        .send_alerts()
    )
    assert harness.backlog.counts == {"failed": 1}
    assert requeue_failed_alerts(harness.store.database, harness.get_time()) == 1
    assert harness.send_alerts().backlog.counts == {"sent": 1}
    expire_alerts(harness.store.database, harness.advance_clock(days=30).get_time())
    assert harness.backlog.counts == {}


def test_unresponsive_receiver_times_out(create_harness, receiver, monkeypatch):
    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.2)
    receiver.answers = [HANG]
    assert (
        "timed out"
        in create_harness(receiver.build_webhook_settings())
        .add_posts(make_report())
        .send_alerts()
        .backlog.error
    )


def test_delivery_error_contains_no_url(create_harness, receiver, caplog):
    harness = create_harness(
        receiver.build_webhook_settings(url=f"http://127.0.0.1:{find_free_port()}/hunter2")
    )
    error = harness.add_posts(make_report()).send_alerts().backlog.error
    assert error in caplog.text
    assert "hunter2" not in caplog.text and "127.0.0.1" not in caplog.text


def test_a_rule_can_mute_repeats_of_a_pair(create_harness, receiver, db):
    harness = create_harness(receiver.build_webhook_settings(text=True), {"r": {"mute_hours": 6}})
    harness.add_posts(
        make_report(text="first"), make_report(), make_report(terms="nausea+rash", text="news")
    ).send_alerts()
    harness.advance_clock(hours=5).add_posts(make_report(), make_report(terms="rash")).send_alerts()
    harness.advance_clock(hours=2).add_posts(make_report(text="later")).send_alerts()
    assert list_texts(receiver.accepted) == ["first", "news", "later"]


def test_mute_applies_only_to_its_pairs_and_expires(create_harness, receiver):
    until = datetime.now(UTC) + timedelta(days=1)
    mutes = [{"drugs": "zoloft", "reactions": "nausea", "until": until}]
    harness = create_harness(receiver.build_webhook_settings(text=True), mutes=mutes)
    harness.add_posts(make_report(), make_report(terms="nausea+seizure", text="more")).send_alerts()
    harness.advance_clock(days=1).add_posts(make_report(text="later")).send_alerts()
    assert list_texts(receiver.accepted) == ["more", "later"]
