"""Synthetic posts whose verdicts are beyond doubt."""

import json

FLAGGED = "sertraline is giving me terrible nausea and headaches"
UNFLAGGED = "lovely morning for a run along the river"


def make_posts(count, start=0):
    """Every second post is flagged."""
    return [
        {"id": str(number), "text": UNFLAGGED if number % 2 else FLAGGED}
        for number in range(start, start + count)
    ]


def encode_jsonl(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)
