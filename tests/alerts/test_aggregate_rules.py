import random
from datetime import UTC, datetime, timedelta

from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.assessments import PairKey
from adrwatch_models.lexicon import Lexicon
from support.reporting import make_report, make_reports

SIGNALS = {"new": {"watch": "signals"}}
SPIKES = {"jump": {"watch": "spikes"}}


def make_background(days=30, posts_per_day=20):
    """Independent drugs and reactions, at a steady rate up to today."""
    rng, now = random.Random(3), datetime.now(UTC)
    return [
        make_report(rng.choice("abcd"), rng.choice("wxyz"), posted_at=now - timedelta(days=day))
        for day in range(days)
        for _ in range(posts_per_day)
    ]


def list_pairs(receiver):
    return [(a["type"], a["pair"]["drug"], a["pair"]["count"]) for a in receiver.accepted]


def test_new_signal_is_reported_once_across_workers(create_harness, receiver, db):
    harness, other = (create_harness(receiver.build_webhook_settings(), SIGNALS) for _ in range(2))
    harness.add_posts(*make_background()).check_rules()
    assert list_pairs(receiver) == []
    harness.add_posts(*make_reports(8)).check_rules()
    other.advance_clock(hours=1).add_posts(*make_reports(2)).check_rules()
    assert list_pairs(receiver) == [("signal", "sertraline", 8)]
    assert receiver.accepted[0]["link"].endswith("/drugs/sertraline?reaction=nausea")
    assert receiver.accepted[0]["pair"]["ic025"] > 0


def test_signals_from_before_the_rule_or_from_a_file_raise_no_alert(create_harness, receiver):
    create_harness(receiver.build_webhook_settings(), {"r": {"serious": True}}).add_posts(
        *make_background(), *make_reports(8, "e", "f")
    )
    harness = create_harness(receiver.build_webhook_settings(), SIGNALS).check_rules()
    harness.add_posts(
        *make_reports(8, "g", "h", raise_alerts=False), *make_reports(8)
    ).check_rules()
    harness.add_posts(make_report("g", "h")).check_rules()
    assert list_pairs(receiver) == [("signal", "sertraline", 8)]


def test_refuted_signal_is_reported_again_when_it_returns(create_harness, receiver):
    harness = create_harness(receiver.build_webhook_settings(), SIGNALS)
    harness.add_posts(*make_background(), *make_reports(8)).check_rules()
    snapshot = SignalSnapshot(harness.store.database, Lexicon())
    snapshot.assess_pair(PairKey("sertraline", "nausea"), "refuted", "", "kim")
    harness.add_posts(*make_reports(7)).check_rules()
    harness.add_posts(make_report()).check_rules().check_rules()
    assert list_pairs(receiver) == [("signal", "sertraline", 8), ("signal", "sertraline", 16)]


def test_aggregate_rule_filters_by_drug(create_harness, receiver):
    harness = create_harness(
        receiver.build_slack_settings(), {"new": {"watch": "signals", "drugs": "zoloft"}}
    )
    harness.add_posts(
        *make_background(), *make_reports(8), *make_reports(8, "e", "f")
    ).check_rules().advance_clock(minutes=1).send_alerts()
    (message,) = (each["text"] for each in receiver.accepted)
    assert "1 new signal (new)" in message and "`sertraline: nausea`" in message


def test_spike_is_reported_once_and_a_constant_rate_is_not(create_harness, receiver, db):
    harness = (
        create_harness(receiver.build_webhook_settings(), SPIKES)
        .add_posts(*make_background())
        .check_rules()
    )
    assert list_pairs(receiver) == []
    harness.add_posts(*make_reports(7)).check_rules().add_posts(
        *make_reports(7)
    ).check_rules().advance_clock(days=1).check_rules()
    assert list_pairs(receiver) == [("spike", "sertraline", 7)]
    harness.advance_clock(days=9).add_posts(
        *make_reports(30, posted_at=harness.get_time())
    ).check_rules()
    assert list_pairs(receiver)[1:] == [("spike", "sertraline", 30)]


def test_spikes_ignore_copies_author_repeats_and_ingested_files(create_harness, receiver):
    harness = create_harness(receiver.build_webhook_settings(), SPIKES).add_posts(
        *make_background()
    )
    harness.add_posts(*make_reports(20, text="same"), *make_reports(20, "e", author="ann"))
    harness.add_posts(*make_reports(20, "g", posted_at=None), *make_reports(20, "h", "unspecified"))
    harness.add_posts(*make_reports(20, "f", raise_alerts=False)).check_rules()
    assert list_pairs(receiver) == []


def test_a_spike_needs_a_week_of_history(create_harness, receiver):
    create_harness(receiver.build_webhook_settings(), SPIKES).add_posts(
        *make_background(days=5), *make_reports(50)
    ).check_rules()
    assert list_pairs(receiver) == []
