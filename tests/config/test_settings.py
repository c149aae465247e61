import dataclasses
from pathlib import Path

import pytest

from adrwatch.config.settings import Settings, load_settings
from adrwatch.core.errors import UsageError
from adrwatch_models.options import Options


@pytest.fixture
def settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "adrwatch.toml"


def test_flags_override_variables_which_override_the_file(settings_file, monkeypatch):
    settings_file.write_text(
        'db = "file"\nbroker = "file"\nthreads = 3\n[kafka]\ntopic = "t"\ngroup = "g"'
    )
    for name in ("DB", "BROKER", "KAFKA__GROUP"):
        monkeypatch.setenv(f"ADRWATCH_{name}", "variable")
    settings = load_settings(db="flag", broker=None)
    assert (settings.db, settings.broker, settings.threads) == ("flag", "variable", 3)
    assert (settings.kafka.topic, settings.kafka.group) == ("t", "variable")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5", "Did you mean `threshold`"),
        ('[kafka]\ntopik = "a"', "Did you mean `kafka.topic`"),
        ("threshold = 7", "`threshold`"),
        ('http = "nowhere"', "HOST:PORT"),
        ('broker = "localhost:9092/"', "HOST:PORT"),
        ('broker = "localhost:"', "HOST:PORT"),
        ('broker = "a:1,b:70000"', "HOST:PORT"),
        ('[alerts.channels.out]\ntype = "kafka"\nbroker = "localhost:"', "HOST:PORT"),
        ("tombstone_days = 2", "must exceed"),
        ("db = ", "adrwatch.toml"),
    ],
)
def test_invalid_setting_is_named_in_the_error(settings_file, text, message):
    settings_file.write_text(text)
    with pytest.raises(UsageError, match=message):
        load_settings()


def test_unknown_variable_is_rejected_unless_kubernetes_set_it(settings_file, monkeypatch):
    monkeypatch.setenv("ADRWATCH_PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("ADRWATCH_SERVICE_HOST", "127.0.0.1")
    load_settings()
    monkeypatch.setenv("ADRWATCH_BROKERS", "a")
    with pytest.raises(UsageError, match="Did you mean `ADRWATCH_BROKER`"):
        load_settings()


def test_x_keeps_only_findings_by_default():
    assert Settings().findings_only == {"x"}
    sources = {"x": {"keep": "posts"}, "forum": {"keep": "findings"}}
    assert Settings(sources=sources).findings_only == {"forum"}


def test_every_detector_option_is_a_setting_with_the_same_default():
    for name, default in dataclasses.asdict(Options()).items():
        assert getattr(Settings(), name) == default


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}" not in page] == []


def test_broker_accepts_a_list_with_optional_ports():
    settings = Settings(broker="kafka://a-1.test:9092, b,[::1]:9")
    assert settings.broker_addresses == ["a-1.test:9092", "b", "[::1]:9"]
