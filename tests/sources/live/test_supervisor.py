"""The behaviour that all live sources share, tested on each."""

import asyncio
import time

import pytest
from prometheus_client import REGISTRY

from adrwatch.sources.live import buffer, supervisor
from support.services import CUT, HOLD, PING, TOKEN

NO_SEARCH = {"x": {"backfill": False}}


def get_metric(name, source_harness, **labels):
    return (
        REGISTRY.get_sample_value(
            f"adrwatch_source_{name}", {"source": source_harness.name} | labels
        )
        or 0
    )


def run_until_post(source_harness, *failures, **table):
    last = [source_harness.server.make_post(1, "at last"), HOLD]
    table |= NO_SEARCH.get(source_harness.name, {})
    source_harness.run(*failures, last, until=lambda: "at last" in source_harness.texts, **table)


def test_clean_closes_back_off(source_harness):
    before = get_metric("reconnects_total", source_harness, cause="closed")
    run_until_post(source_harness, *[[0.1]] * 4)
    assert source_harness.delays == (
        [0.25, 0.5, 0.75, 1] if source_harness.name == "x" else [1, 2, 4, 8]
    )
    assert get_metric("reconnects_total", source_harness, cause="closed") == before + 4


def test_http_errors_and_429_have_their_own_back_off(source_harness):
    run_until_post(source_harness, *[503] * 8, 429, 429)
    assert source_harness.delays == [5, 10, 20, 40, 80, 160, 320, 320, 60, 120]


def test_retry_after_sets_the_reconnect_delay(source_harness):
    source_harness.server.refusal_headers = {"Retry-After": "777"}
    run_until_post(source_harness, 429)
    assert source_harness.delays == [777]


def test_a_stable_connection_resets_the_backoff(source_harness, monkeypatch):
    monkeypatch.setattr(supervisor, "STABLE_SECONDS", 0)
    run_until_post(
        source_harness,
        503,
        503,
        [source_harness.server.make_post(2), source_harness.server.make_post(3), 0.1],
        503,
    )
    assert source_harness.delays[-1] == 5


def test_read_timeout_closes_the_connection(source_harness):
    before = get_metric("reconnects_total", source_harness, cause="silence")
    run_until_post(source_harness, [HOLD], silence=1)
    assert get_metric("reconnects_total", source_harness, cause="silence") > before


def test_posts_before_an_abort_are_kept(source_harness):
    run_until_post(source_harness, [source_harness.server.make_post(2, "before"), CUT])
    assert source_harness.texts == ["before", "at last"]


def test_invalid_lines_become_dead_letters_on_the_same_connection(source_harness, caplog):
    make_post = source_harness.server.make_post
    invalid_lines = [b'{"private words', b"\xff\xfe", b"7", b"[" * 100_000, b"x" * 6_000_000]
    invalid_lines.append(make_post(2, "long " * 20_000))
    padded = make_post(3, "padded") | {"padding": "x" * 600_000}
    script = [
        *invalid_lines,
        {"new": "kind"},
        padded,
        make_post(4, "half \ud83d"),
        make_post(5, "end"),
        HOLD,
    ]
    source_harness.run(script, until=lambda: "end" in source_harness.texts)
    assert source_harness.texts == ["padded", "half \ufffd", "end"]
    assert len(source_harness.server.connections) == 1
    assert [item.source for item in source_harness.unreadable] == [source_harness.name] * len(
        invalid_lines
    )
    assert "private" not in caplog.text + "".join(item.reason for item in source_harness.unreadable)


def test_the_position_never_passes_an_unsaved_post(source_harness, monkeypatch):
    monkeypatch.setattr(supervisor, "FINAL_FLUSH_SECONDS", 0.1)
    source_harness.set_position(start := time.time() - 1)
    blocked = []

    async def block_batch(batch):
        blocked.append((time.time(), source_harness.position))
        await asyncio.Event().wait()

    source_harness.sink = block_batch
    script = [
        source_harness.server.make_post(1),
        0.3,
        PING,
        source_harness.server.make_post(2),
        HOLD,
    ]
    source_harness.run(script, until=lambda: blocked and time.time() > blocked[0][0] + 1)
    assert start <= source_harness.position == blocked[0][1] < blocked[0][0]


def test_a_sink_error_is_not_handled_as_a_connection_error(source_harness):
    async def reject_batch(batch):
        raise RuntimeError

    source_harness.sink = reject_batch
    with pytest.raises(ExceptionGroup) as raised:
        source_harness.run([source_harness.server.make_post(1), HOLD])
    assert raised.group_contains(RuntimeError)


def test_a_stalled_reader_reconnects(source_harness, monkeypatch):
    monkeypatch.setattr(buffer, "MAX_BUFFERED_RECORDS", 1)
    monkeypatch.setattr(supervisor, "MAX_STALL_SECONDS", 0.5)
    before, sink = (
        get_metric("reconnects_total", source_harness, cause="behind"),
        source_harness.sink,
    )

    async def delay_first_batch(batch):
        await asyncio.sleep(0 if source_harness.posts else 0.6)
        await sink(batch)

    source_harness.sink = delay_first_batch
    run_until_post(source_harness, [source_harness.server.make_post(2), HOLD])
    assert get_metric("reconnects_total", source_harness, cause="behind") == before + 1


def test_shutdown_flushes_the_buffer(source_harness, monkeypatch):
    monkeypatch.setattr(buffer, "FLUSH_INTERVAL_SECONDS", 600)
    before = get_metric("bad_lines_total", source_harness)
    script = [source_harness.server.make_post(1, "read"), b"{", HOLD]
    source_harness.run(script, until=lambda: get_metric("bad_lines_total", source_harness) > before)
    assert source_harness.texts == ["read"]
    assert get_metric("position_timestamp_seconds", source_harness) == source_harness.position


@pytest.mark.parametrize("source_harness", ["mastodon", "x"], indirect=True)
def test_keep_alives_reset_the_read_timeout(source_harness):
    source_harness.run(
        [*[PING, 0.25] * 12, source_harness.server.make_post(1), HOLD],
        until=lambda: source_harness.posts,
        silence=2,
    )
    assert len(source_harness.server.connections) == 1


@pytest.mark.parametrize("source_harness", ["mastodon", "x"], indirect=True)
def test_a_rejected_token_stops_the_source_and_opens_a_gap(source_harness, caplog):
    source_harness.set_position(time.time() - 5)
    assert source_harness.run(token="wrong-token")
    assert (
        f"{source_harness.name} has stopped: the service refused access (HTTP 401)" in caplog.text
    )
    assert "wrong-token" not in caplog.text
    assert get_metric("stopped", source_harness) == 1
    assert [gap.end for gap in source_harness.gaps] == [None]

    run_until_post(source_harness, token=TOKEN + "\n")
    [gap] = source_harness.gaps
    assert (gap.end - gap.start).total_seconds() >= 5
