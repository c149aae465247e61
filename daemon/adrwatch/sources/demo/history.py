"""Half a year of synthetic posts, generated deterministically from wordings.toml."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

_DAYS = 180
_NOISE_SHARE = 0.2  # the share of a drug's posts whose reaction is drawn from all reactions


def generate_history(
    wordings: dict[str, Any], source: str, now: datetime
) -> Iterator[dict[str, Any]]:
    for example in wordings["examples"]:
        fields = {"source": source, "author": example["id"], **example}
        if (age := fields.pop("age", None)) is not None:
            fields["posted_at"] = now - timedelta(days=age)
        yield fields
    for number, (text, age) in enumerate(_generate_texts(wordings)):
        yield {
            "source": source,
            "id": f"history-{number}",
            "author": f"writer-{number}",
            "text": text,
            "posted_at": now - timedelta(days=age),
        }


def _generate_texts(wordings: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Yield each text with its age in days."""
    rng = random.Random(7)
    phrases = wordings["reactions"]

    def compose_text(names: list[str], reactions: list[str]) -> str:
        symptoms = " and ".join(rng.choice(phrases[each]) for each in dict.fromkeys(reactions))
        frame, ending = rng.choice(wordings["frames"]), rng.choice(wordings["endings"])
        return str(frame.format(drug=rng.choice(names), symptoms=symptoms) + ending)

    for drug in wordings["drugs"]:
        for _ in range(drug["posts"]):
            candidates = list(phrases) if rng.random() < _NOISE_SHARE else drug["usual"]
            reactions = rng.choices(candidates, k=rng.choice((1, 1, 2)))
            yield compose_text(drug["names"], reactions), rng.uniform(0, _DAYS)
    rise = wordings["rise"]
    for _ in range(rise["posts"]):
        yield compose_text(rise["names"], [rise["reaction"]]), rng.triangular(0, rise["days"], 0)
    for story in wordings["stories"]:
        yield story["text"], story["age"]
        for _ in range(story.get("copies", 0)):
            yield f"RT @someone: {story['text']}", story["age"] - rng.random()
