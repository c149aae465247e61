import json

from support.failing_detector import POISON
from support.samples import FLAGGED, encode_jsonl


def test_dead_letter_commands_and_forget(adrwatch):
    post = {"id": "1", "author": "ann", "text": f"{FLAGGED} {POISON}"}
    adrwatch.module = "support.failing_detector"
    adrwatch("ingest", "-", stdin=encode_jsonl([post]) + b"broken\n", status=1)
    adrwatch.module = "adrwatch"

    listing = adrwatch("dead-letters", "list").stdout
    broken, failed = map(json.loads, listing.splitlines())
    assert "ValueError" in failed["reason"] and "nausea" not in listing
    assert adrwatch("dead-letters", "list", "--raw", broken["number"]).stdout == "broken\n"

    summary = adrwatch("dead-letters", "retry", status=1).stderr
    assert "1 stored" in summary and "1 dead lettered" in summary
    assert "no dead letter" in adrwatch("dead-letters", "drop", failed["number"], status=2).stderr
    assert "Dropped 1" in adrwatch("dead-letters", "drop", broken["number"]).stderr

    adrwatch("forget", status=2)
    with open("/dev/full", "wb") as full_device:
        error = adrwatch("export", stdout=full_device, status=1).stderr
    assert "No space left on device" in error and "Traceback" not in error
    summary = adrwatch("forget", "--author", "Ann", "--author", "zqbob", status=1).stderr
    assert "Erased posts: 1" in summary and "--author number 2" in summary and "zq" not in summary
    assert not any(POISON.encode() in path.read_bytes() for path in adrwatch.directory.iterdir())
