import asyncio
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
import sqlalchemy as sa

from adrwatch.alerts.post_rules import PostRules
from adrwatch.app.maintenance import AlertJobs
from adrwatch.config.settings import Settings, load_settings
from adrwatch.config.sources import DirectorySettings
from adrwatch.core.errors import UsageError
from adrwatch.sources import directory
from adrwatch.store.store import Store
from adrwatch_models.lexicon import Lexicon
from support.reporting import commit_reports, make_report

OLD = datetime.now(UTC) - timedelta(days=40)


@pytest.mark.parametrize(
    ("rule", "matching", "other"),
    [
        ({"drugs": ["Zoloft", "aspirin"]}, {}, {"drugs": "ibuprofen"}),
        ({"reactions": "Headaches"}, {"terms": "rash+headache"}, {}),
        ({"min_score": 0.9}, {}, {"score": 0.89}),
        ({"serious": True}, {"serious": True}, {}),
        ({"serious": False}, {}, {"serious": True}),
        ({"unlisted": True}, {"listed": False}, {"listed": True}),
        ({"unlisted": True}, {"listed": None}, {"listed": True}),
        ({"unlisted": True}, {"terms": ""}, {"listed": True}),
        ({"unlisted": False}, {"listed": True}, {"listed": None}),
        ({"drugs": "SSRIs"}, {}, {"drugs": "ibuprofen"}),
        ({"reactions": "impulse control"}, {"terms": "compulsive gambling"}, {}),
        (
            {"drugs": "oxycodone"},
            {"findings": [("acetaminophen + oxycodone", "rash")]},
            {"drugs": "oxycodone", "findings": [("ibuprofen", "rash")]},
        ),
        (
            {"serious": True, "unlisted": True},
            {"findings": [("tirzepatide", "stroke", True, None)]},
            {"findings": [("warfarin", "stroke", True, True), ("warfarin", "rash", False, False)]},
        ),
        ({"marks": "pregnancy"}, {"marks": ["pregnancy"], "adr": False}, {"marks": ["misuse"]}),
        ({"sources": "forum"}, {"source": "forum"}, {}),
        ({"serious": True, "drugs": "sertraline"}, {"serious": True}, {}),
        ({}, {}, {"marks": ["pregnancy"], "adr": False}),
        ({}, {}, {"raise_alerts": False}),
        ({}, {"posted_at": OLD, "raise_alerts": True}, {"posted_at": OLD}),
    ],
)
def test_rule_matches_one_finding(create_harness, receiver, rule, matching, other):
    harness = create_harness(
        receiver.build_webhook_settings(text=True), {"r": rule}, {"labels": "labels.csv"}
    )
    harness.add_posts(
        make_report(text="yes", **matching), make_report(text="no", **other)
    ).send_alerts()
    assert [alert["post"]["text"] for alert in receiver.accepted] == ["yes"]


def test_payload_and_digest_list_each_finding(create_harness, receiver):
    findings = [("ibuprofen", "rash", False, True), ("warfarin", "stroke", True, False)]
    for channel in (receiver.build_webhook_settings(), receiver.build_slack_settings()):
        harness = create_harness(channel).add_posts(make_report(findings=findings, posted_at=None))
        harness.advance_clock(minutes=len(receiver.accepted)).send_alerts()
    alert, message = receiver.accepted
    assert alert["post"]["findings"] == [
        {"drug": "warfarin", "term": "stroke", "serious": True, "listed": False},
        {"drug": "ibuprofen", "term": "rash", "serious": False, "listed": True},
    ]
    assert "`warfarin: stroke (serious, unlisted)`; `ibuprofen: rash (listed)`" in message["text"]
    assert "undated" in message["text"]


def test_mute_ignores_findings_that_the_rule_does_not_match(create_harness, receiver):
    mute = {"reactions": "bleeding", "until": datetime.now(UTC) + timedelta(days=1)}
    rules = {"r": {"serious": True}}
    create_harness(receiver.build_webhook_settings(text=True), rules, mutes=[mute]).add_posts(
        make_report(findings=[("warfarin", "bleeding", True), ("warfarin", "rash")]),
        make_report(findings=[("warfarin", "hemorrhage", True)], text="another term"),
    ).send_alerts()
    assert [alert["post"]["text"] for alert in receiver.accepted] == ["another term"]


@pytest.mark.parametrize("options", [{}, {"alert": True}])
def test_a_watched_directory_raises_alerts_only_if_configured(tmp_path, options):
    (tmp_path / "old.jsonl").write_text('{"text": "a", "raise_alerts": true}\n')
    directory_settings = DirectorySettings(path=tmp_path, settle_seconds=0.01, **options)
    source = directory.build(directory_settings, SimpleNamespace(settings=Settings()))

    async def read_first_batch():
        batches, state = asyncio.Queue(), AsyncMock(**{"load.return_value": None})
        task = asyncio.create_task(source.run(batches.put, state))
        batch = await batches.get()
        task.cancel()
        return batch

    assert asyncio.run(read_first_batch()).posts[0].raise_alerts is bool(options)


def test_batch_does_not_query_the_outbox_without_rules(harness):
    statements = []
    engine = harness.store.database.engine
    sa.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    commit_reports(harness.store, make_report())
    assert statements and not any("outbox" in statement for statement in statements)


CHAT = '[alerts.channels.c]\ntype = "slack"\nurl = "http://127.0.0.1:9/hunter2"\n'
RULE = CHAT + '[alerts.rules.r]\nchannels = "c"\n'
MAIL = '[alerts.channels.c]\ntype = "email"\nhost = "127.0.0.1"\nsender = "a@example.org"\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (CHAT + '[alerts.rules.r]\nchannels = "d"', r"no \[alerts.channels.d\]"),
        (RULE + 'reactions = "nauseaq"', "Did you mean 'nausea'"),
        (RULE + "unlisted = true", "needs the setting `labels`"),
        (RULE + "serios = true", "Unknown setting .*serios"),
        (RULE + 'watch = "signals"\nserious = true', "Unknown setting .*serious"),
        (CHAT.replace("http", "ftp"), "begins with https://"),
        (CHAT.replace("slack", "webhook") + 'secret = "hunter2"', "24 bytes or more"),
        (MAIL + 'to = "a@example.org\\nBcc: b@example.org"', "expected an address"),
        (MAIL + 'to="a@example.org"\ntls="none"\nusername="a"\npassword="hunter2"', "requires TLS"),
        ('[alerts.channels.c]\ntype = "kafka"', "requires `broker`"),
    ],
)
def test_invalid_setting_raises_at_startup_and_shows_no_secret(tmp_path, toml, message):
    (tmp_path / "a.toml").write_text(toml)
    with pytest.raises(UsageError, match=message) as raised:
        settings = load_settings(tmp_path / "a.toml", db=f"sqlite:///{tmp_path}/a.db")
        lexicon = Lexicon(settings.detector_options)
        PostRules(settings, lexicon)
        AlertJobs(settings, Store(settings).database, lexicon)
    assert "hunter2" not in str(raised.value)


def test_a_secret_can_come_from_a_variable(tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text('[alerts.channels.on_call]\ntype = "slack"')
    monkeypatch.setenv("ADRWATCH_ALERTS__CHANNELS__ON_CALL__URL", "http://127.0.0.1:9/hunter2")
    settings = load_settings(tmp_path / "a.toml")
    assert settings.alerts.channels["on_call"].url.get_secret_value().endswith("hunter2")
    assert "hunter2" not in repr(settings)
