"""`run` and `collect` as real processes, each source pointed at its local server."""

import json
import time
from contextlib import closing

import pytest

from adrwatch.store.database import Database
from adrwatch.store.sources import read_gaps
from support.samples import FLAGGED, UNFLAGGED
from support.services import HOLD
from support.system import wait_until


def write_settings(adrwatch, *tables):
    lines = []
    for source_harness, extra in tables:
        lines.append(f"[sources.{source_harness.name}]")
        lines += (
            f"{k} = {json.dumps(v)}" for k, v in (source_harness.server.settings | extra).items()
        )
    (adrwatch.directory / "adrwatch.toml").write_text("\n".join(lines))


def test_bluesky_into_sqlite_across_a_restart(adrwatch, bluesky):
    post, past_time = bluesky.server.make_post, int(time.time()) - 40 * 3_600
    write_settings(adrwatch, (bluesky, {}))
    first = [
        post(1, FLAGGED, at=past_time),
        post(2, UNFLAGGED, at=past_time),
        post(3, FLAGGED, at=past_time),
    ]
    bluesky.server.scripts = [[b"{broken", *first, HOLD]]
    daemon = adrwatch.start("run", "--source", "bluesky").wait_until_ready()
    wait_until(
        lambda: daemon.get_metric("adrwatch_source_position_timestamp_seconds"), "a position"
    )
    daemon.wait_for_records(4)
    assert daemon.stop() == 0
    assert sorted(row["id"][-1] for row in adrwatch.export_posts()) == ["1", "3"]

    bluesky.server.scripts = [[post(1, operation="delete"), HOLD]]
    adrwatch.start("run", "--source", "bluesky").wait_until_ready().wait_for_records(1)
    assert bluesky.server.connections[-1]["cursor"] == "3"
    assert [(row["id"][-1], row["text"]) for row in adrwatch.export_posts()] == [("3", FLAGGED)]
    with closing(Database(f"sqlite:///{adrwatch.directory}/adrwatch.db")) as database:
        [gap] = read_gaps(database)
    assert (gap.source, gap.start.timestamp()) == ("bluesky", past_time)


def test_imported_bluesky_post_with_a_wrong_language_tag_keeps_its_date(adrwatch, bluesky):
    write_settings(adrwatch, (bluesky, {}))
    imported = bluesky.server.make_post(1, FLAGGED, createdAt="2019-05-01T12:00:00Z", langs=["ja"])
    bluesky.server.scripts = [[imported, HOLD]]
    adrwatch.start("run", "--source", "bluesky").wait_until_ready().wait_for_records(1)
    assert [row["posted_at"][:10] for row in adrwatch.export_posts()] == ["2019-05-01"]


def test_rejected_token_does_not_stop_other_sources(adrwatch, mastodon, x):
    enabled = {"enabled": True}
    write_settings(adrwatch, (mastodon, enabled | {"token": "wrong-token"}), (x, enabled))
    x.server.scripts = [[1.0, x.server.make_post(1, FLAGGED), HOLD]]
    daemon = adrwatch.start("run").wait_until_ready()
    daemon.wait_for_records(1)
    wait_until(
        lambda: daemon.get_metric("adrwatch_source_stopped", source="mastodon"), "the refusal"
    )
    assert daemon.get_metric("adrwatch_x_posts_read") == 1
    assert [(row["source"], row["text"]) for row in adrwatch.export_posts()] == [("x", None)]
    assert "wrong-token" not in daemon.log.read_text()


def test_the_compliance_job_removes_a_stored_post(adrwatch, x):
    write_settings(adrwatch, (x, {"keep": "posts"}))
    lines = (json.dumps({"source": "x", "id": key, "text": FLAGGED}) for key in "12")
    adrwatch("ingest", "-", stdin="\n".join(lines).encode())
    x.server.results = [{"id": "1", "action": "delete", "reason": "deleted"}]
    adrwatch.start("run", "--source", "x").wait_until_ready().wait_for_records(1)
    assert sorted(x.server.uploads[0]) == ["1", "2"]
    assert [row["id"] for row in adrwatch.export_posts()] == ["2"]


def test_a_collector_feeds_a_worker_through_kafka(cluster, bluesky):
    write_settings(cluster, (bluesky, {}))
    bluesky.server.scripts = [[bluesky.server.make_post(1, FLAGGED), HOLD]]
    collector = cluster.start("collect", "--source", "bluesky").wait_until_ready()
    wait_until(
        lambda: collector.get_metric("adrwatch_source_position_timestamp_seconds"), "a position"
    )
    assert collector.stop() == 0
    cluster.start("run").wait_until_ready().wait_for_records(1)
    assert [row["text"] for row in cluster.export_posts()] == [FLAGGED]
    assert len(bluesky.server.connections) == 1


@pytest.mark.parametrize(
    ("arguments", "table", "message"),
    [
        (["run", "--source", "blusky"], "", "Unknown source `blusky`"),
        (["run", "--source", "x"], "[sources.x]\nurl = '{}'", "ADRWATCH_SOURCES__X__TOKEN"),
        (["run", "--source", "mastodon"], "", "Mastodon needs `url` and `token`"),
        (["run"], "[sources.x]\nmontly_cap = 5", "Unknown setting `sources.x.montly_cap`"),
        (["collect"], "", "give --broker"),
    ],
)
def test_invalid_source_settings_are_usage_errors(adrwatch, x, arguments, table, message):
    (adrwatch.directory / "adrwatch.toml").write_text(table.format(x.server.settings["url"]))
    assert message in adrwatch(*arguments, status=2).stderr
