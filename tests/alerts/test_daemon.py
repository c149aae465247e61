"""The alert commands as real processes, with the shipped model."""

import json

from support.receivers import HANG, WebhookReceiver
from support.samples import FLAGGED, encode_jsonl
from support.system import wait_until


def configure_alerts(adrwatch, **channels):
    alerts = {"channels": channels, "rules": {"all": {"channels": list(channels)}}}
    adrwatch.env["ADRWATCH_ALERTS"] = json.dumps(alerts)


def test_ingest_alerts_only_with_the_flag_and_a_hung_receiver_blocks_no_other(cluster, receiver):
    with WebhookReceiver() as dead:
        dead.answers = [HANG] * 100
        configure_alerts(
            cluster,
            dead=dead.build_webhook_settings(),
            live=receiver.build_webhook_settings(text=True),
        )
        daemon = cluster.start("run")
        alerting_posts = [{"text": f"{FLAGGED} {word}"} for word in ("today", "again")]
        cluster("ingest", "--alert", "-", stdin=encode_jsonl(alerting_posts))
        wait_until(
            lambda: daemon.wait_until_ready() and len(receiver.accepted) == 2 and dead.attempts,
            "alerts",
        )
        cluster("ingest", "-", stdin=encode_jsonl([{"text": f"{FLAGGED} long ago"}]))
        daemon.wait_for_records(3)

        assert [alert["post"]["text"].split()[-1] for alert in receiver.accepted] == [
            "today",
            "again",
        ]
        wait_until(
            lambda: daemon.get_metric("adrwatch_alerts_unsent", channel="dead") == 2, "a gauge"
        )
        assert daemon.get_metric("adrwatch_alerts_total", channel="live", outcome="sent") == 2
        assert daemon.get(receiver.accepted[0]["link"].removeprefix(daemon.url))[0] == 200
        assert daemon.stop() == 0
    assert "live: 2 sent\n" in cluster("alerts").stdout


def test_test_option_sends_a_test_alert(adrwatch, receiver):
    configure_alerts(adrwatch, chat=receiver.build_slack_settings())
    receiver.answers = [403]
    assert "returned HTTP 403" in adrwatch("alerts", "--test", "chat", status=1).stderr
    adrwatch("alerts", "--test", "chat")
    assert "This channel works" in receiver.accepted[0]["text"]
