import json
import re
import ssl
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from aiosmtpd.smtp import AuthResult
from kafka import KafkaConsumer, TopicPartition

from adrwatch.alerts.schema import Alert, PairData, PostData
from support.certificates import create_certificate
from support.receivers import MailServer
from support.reporting import hash_post_id, make_report, make_reports

MARKUP = "<!channel> `*b*` [x](http://a.example) <http://a.example|ok> &amp;\r\nBcc: x\u202e"


def test_webhook_is_signed_and_has_a_link_but_no_text(create_harness, receiver):
    harness = create_harness(receiver.build_webhook_settings(), base_url="https://adr.example.org/")
    harness.add_posts(
        make_report(id="an-id", text="private words", author="ann", serious=True)
    ).send_alerts()
    (alert,) = receiver.accepted
    assert (
        alert["link"]
        == f"https://adr.example.org/posts/{hash_post_id(harness.store, 'an-id').hex()}"
    )
    assert (alert["version"], alert["type"], alert["rule"]) == (1, "post", "all")
    expected = {"drugs": ["sertraline"], "reactions": ["nausea"], "serious": True}
    assert alert["post"].items() >= expected.items()
    assert not re.search("private|an-id|ann", json.dumps(alert))


def test_webhook_text_is_masked_and_payload_size_is_bounded(create_harness, receiver):
    names = "+".join(chr(0x1F600 + n) * 150 for n in range(30))
    post = make_report(names, names, text="hi @ann " + "\x01" * 40_000)
    create_harness(receiver.build_webhook_settings(text=True)).add_posts(post).send_alerts()
    assert receiver.accepted[0]["post"]["text"].startswith("hi @*** ")


def test_alert_has_no_text_for_a_source_kept_as_findings(create_harness, receiver):
    create_harness(receiver.build_webhook_settings(text=True)).add_posts(
        make_report(source="x")
    ).send_alerts()
    assert "text" not in receiver.accepted[0]["post"]


def test_slack_alerts_are_grouped_with_serious_findings_first(create_harness, receiver):
    harness = (
        create_harness(receiver.build_slack_settings(), {"a": {}, "b": {}})
        .add_posts(*make_reports(5))
        .send_alerts()
    )
    assert receiver.attempts == []
    harness.advance_clock(seconds=30).add_posts(
        make_report("aspirin", "seizure", serious=True)
    ).send_alerts()
    (message,) = (each["text"] for each in receiver.accepted)
    title = "*adrwatch: 6 flagged posts, 1 serious (a, b)*"
    assert message.startswith(f"{title}\n\n`aspirin: seizure (serious)`")
    assert "`sertraline: nausea` (5 posts)" in message and "And 2 more" in message
    assert "wording" not in message


def test_many_alerts_produce_one_bounded_slack_message(create_harness, receiver):
    reports = [make_report(f"drug{n}", text=f"w{n}x " + "<" * 500) for n in range(200)]
    create_harness(receiver.build_slack_settings(group_seconds=0, text=True)).add_posts(
        *reports
    ).send_alerts()
    assert [len(message["text"]) < 4_000 for message in receiver.accepted] == [True]


def test_slack_message_escapes_post_text(create_harness, receiver):
    post = make_report(MARKUP, text=MARKUP, source="@here <!here>")
    create_harness(receiver.build_slack_settings(group_seconds=0, text=True)).add_posts(
        post
    ).send_alerts()
    message = receiver.accepted[0]["text"]
    outside_code, inside_code = ("".join(message.split("`")[start::2]) for start in (0, 1))
    assert not re.search("channel|here|example|Bcc", outside_code)
    assert inside_code.count("&lt;!channel&gt;") == 2 and "&amp;amp;" in inside_code
    assert not re.search(r"[<>\r\n\u202e]|@\w|://|a\.example", inside_code)


def test_email_is_plain_text_without_post_data_in_headers(create_harness):
    with MailServer() as server:
        harness = create_harness(server.build_email_settings(text=True))
        harness.add_posts(
            make_report(MARKUP, text=f"naïve\n.\n{MARKUP}", source=MARKUP[-20:]), make_report()
        )
        harness.advance_clock(minutes=59).send_alerts()
        assert server.messages == []
        harness.advance_clock(minutes=1).send_alerts()
    (message,) = server.messages
    assert message["Subject"] == "adrwatch: 2 flagged posts (all)"
    assert message.get_content_type() == "text/plain"
    assert not re.search("Bcc|channel|sertraline", str(message.items()))
    body = message.get_content()
    assert "    > naïve . <!channel>" in body and "\nBcc" not in body
    assert body.count("http://127.0.0.1:8321/posts/") == 2


def test_email_fails_without_starttls(create_harness):
    with MailServer() as server:
        harness = (
            create_harness(server.build_email_settings(tls="starttls", group_seconds=0))
            .add_posts(make_report())
            .send_alerts()
        )
    assert server.messages == [] and "not support STARTTLS" in harness.backlog.error


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_email_login_requires_a_trusted_certificate(create_harness, tmp_path, monkeypatch):
    def check_login(*arguments):
        return AuthResult(success=arguments[-1] == (b"ann", b"hunter2"))

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pem := create_certificate(tmp_path / "mail.pem"))
    with MailServer(tls_context=context, authenticator=check_login, auth_required=True) as server:
        channel = server.build_email_settings(
            tls="starttls", username="ann", password="hunter2", group_seconds=0
        )
        harness = create_harness(channel).add_posts(make_report()).send_alerts()
        assert server.messages == [] and "SSLCert" in harness.backlog.error
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        harness.advance_clock(minutes=1).send_alerts()
    assert len(server.messages) == 1


def test_kafka_channel_creates_its_topic_and_sends_one_alert_per_message(create_harness, kafka):
    topic = f"alerts-{uuid.uuid4().hex}"
    channel = {"type": "kafka", "topic": topic, "broker": kafka.address}
    harness = create_harness(channel, settings={"kafka": {"partitions": 1}}).add_posts(
        *make_reports(3)
    )
    for _ in range(5):  # a broker that has just started may need a retry
        harness.advance_clock(minutes=5).send_alerts()
    with closing(
        KafkaConsumer(bootstrap_servers=kafka.address, consumer_timeout_ms=60_000)
    ) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        consumer.seek_to_beginning()
        messages = [next(consumer) for _ in range(3)]
    assert len({message.key for message in messages}) == 3
    for message in messages:
        assert json.loads(message.value)["id"] == message.key.decode()
        assert dict(message.headers)["adrwatch-schema"] == b"alert.v1"


def test_the_schema_is_documented():
    page = (Path(__file__).parents[2] / "docs/alerts.md").read_text()
    for prefix, struct_type in (("", Alert), ("post.", PostData), ("pair.", PairData)):
        assert [n for n in struct_type.__struct_fields__ if f"`{prefix}{n}`" not in page] == []
