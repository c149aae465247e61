"""Files through the real commands."""

import json

from support.system import wait_until

TABLE = (
    "Export\nstory;rating;date\nSevere nausea;1;01/02/2024\n;;\nCafé trips again;10;03/02/2024\n"
)


def test_score_applies_the_options_and_counts_every_row(adrwatch):
    result = adrwatch(
        *("score", "-", "--text-column", "story", "--drug", "Zoloft", "--rating-scale", 10),
        *("--date-order", "day-first", "--encoding", "cp1252"),
        stdin=TABLE.encode("cp1252"),
    )
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [verdict["drugs"][0]["name"] for verdict in verdicts] == ["sertraline"] * 2
    assert "Rows that hold no post: 2 title or header, 1 empty" in result.stderr


def test_invalid_option_is_a_usage_error(adrwatch):
    assert "--encoding" in adrwatch("ingest", "-", "--encoding", "klingon", status=2).stderr


def test_directory_source_and_ingest_together_store_a_file_once(adrwatch, sample):
    inbox = adrwatch.directory / "inbox"
    inbox.mkdir()
    (adrwatch.directory / "adrwatch.toml").write_text(
        '[sources.folder]\nenabled = true\npath = "inbox"\nsettle_seconds = 0.1\ndrug = "Zoloft"\n'
    )
    daemon = adrwatch.start("run", "--threshold", 0).wait_until_ready()
    (inbox / "reviews.csv").write_bytes(sample("askapatient.csv"))
    wait_until(lambda: "reviews.csv: 3 records" in daemon.log.read_text(), "the file")
    assert daemon.stop() == 0
    stored = adrwatch.export_posts()
    assert stored
    adrwatch("ingest", inbox / "reviews.csv", "--drug", "Zoloft", "--threshold", 0)
    assert adrwatch.export_posts() == stored


def test_score_names_the_columns_and_counts_a_repeated_error(adrwatch):
    table = "id,text\n1,Zoloft gave me nausea\n" + "2,too,many\n" * 12
    stderr = adrwatch("score", "-", stdin=table.encode(), status=1).stderr
    assert "text from `text`, id from `id`, no date" in stderr
    assert stderr.count("The row has 3 cells") == 6
    assert "7 more errors like: The row has 3 cells" in stderr
