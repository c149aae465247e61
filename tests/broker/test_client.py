"""TLS and SASL against the real broker. test_kafka_worker.py runs a whole worker over both."""

from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from adrwatch.broker import topics
from adrwatch.broker.client import build_client_options
from adrwatch.config.settings import Settings, load_settings
from adrwatch.core.errors import UsageError, UserError
from support.certificates import create_certificate
from support.kafka_server import PASSWORD, USER


@pytest.fixture
def list_topics(kafka):
    def list_topics(**overrides):
        files = dict.fromkeys(("ca_file", "cert_file"), kafka.certificate)
        options = {"username": USER, "password": PASSWORD, **files, **overrides}
        settings = Settings(broker=kafka.secure_address, kafka=options)
        topics.ensure_topics(settings)
        with closing(KafkaAdminClient(**build_client_options(settings))) as admin:
            return set(admin.list_topics())

    return list_topics


def test_sasl_plain_authenticates(list_topics):
    assert list_topics() >= {"adrwatch.posts", "adrwatch.posts.x"}


def test_authentication_error_omits_the_password(list_topics):
    with pytest.raises(UserError, match=r"Cannot use.*Authentication") as raised:
        list_topics(password="zqwrong")
    assert "zqwrong" not in str(raised.value)


def test_untrusted_broker_certificate_is_rejected(list_topics, tmp_path):
    with pytest.raises(UserError, match=r"Cannot use.*certificate"):
        list_topics(ca_file=create_certificate(tmp_path / "another.pem"))


def test_missing_ca_file_error_names_the_setting(list_topics, tmp_path):
    with pytest.raises(UsageError, match="ca_file"):
        list_topics(ca_file=tmp_path / "missing.pem")


@pytest.mark.parametrize("flags", [{"kafka": {"password": "zqpw"}}, {"broker": "me:zqpw@host:1"}])
def test_misplaced_credentials_are_rejected_and_redacted(flags):
    with pytest.raises(UsageError, match="username") as raised:
        load_settings(**flags)
    assert "zqpw" not in str(raised.value)
