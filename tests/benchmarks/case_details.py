"""Measures the precision, recall and speed of case detail extraction.

Usage: python tests/benchmarks/case_details.py DATA_DIRECTORY

case_details.jsonl holds the model-labelled details by post id, as lists of acceptable values.
Tune on the `dev` split only.
"""

import json
import sys
import timeit
from collections import Counter
from pathlib import Path
from time import thread_time
from typing import get_args

from adrwatch_models import Detector
from adrwatch_models.components.case_details import extract_details
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, DetailName, Drug, Reaction


def read_json_lines(path):
    with path.open() as file:
        return list(map(json.loads, file))


def build_examples(corpus):
    """Return (label, text, drugs, reactions) per post. Roles and reactions are the corpus's."""
    posts_by_id = {post["id"]: post for post in corpus}
    labels = read_json_lines(Path(__file__).with_suffix(".jsonl"))
    posts = [posts_by_id[label["id"]] for label in labels]
    verdicts = Detector.load().detect([post["text"] for post in posts])
    examples = []
    for label, post, verdict in zip(labels, posts, verdicts, strict=True):
        suspects = {
            name
            for reaction in post["reactions"]
            for name in (reaction["drug"] or "").split(INGREDIENT_SEPARATOR)
        }
        drugs = [
            Drug(
                each.name,
                each.start,
                each.end,
                "suspect" if each.name in suspects else "concomitant",
            )
            for each in verdict.drugs
        ]
        reactions = [Reaction(**each, listed=None) for each in post["reactions"]]
        examples.append((label, post["text"], drugs, reactions))
    return examples


def print_accuracy(examples, split):
    correct, extracted, expected = Counter(), Counter(), Counter()
    for label, *arguments in examples:
        if label["split"] == split:
            expected.update([*label["details"], *["all"] * len(label["details"])])
            for name, detail in extract_details(*arguments).items():
                extracted.update([name, "all"])
                if detail.value in label["details"].get(name, ()):
                    correct.update([name, "all"])
    for name in (*get_args(DetailName), "all") if expected else ():
        print(
            f"{split:5}{name:10} precision {correct[name] / max(1, extracted[name]):4.0%}"
            f" ({correct[name]}/{extracted[name]})"
            f"  recall {correct[name] / expected[name]:4.0%} ({correct[name]}/{expected[name]})"
        )


def print_speed(posts):
    corpus = " ".join(post["text"] for post in posts if post["adr"])[:500_000]
    for length in (500, 50_000):
        texts = [corpus[start : start + length] for start in range(0, len(corpus), length)]
        timer = timeit.Timer(
            lambda texts=texts: list(map(extract_details, texts)), timer=thread_time
        )
        seconds = min(timer.repeat(number=1))
        print(f"{length:,} characters: {seconds / len(texts) * 1e6:,.0f} microseconds")


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("recent/*-train.jsonl"))
    train_posts = [post for path in paths for post in read_json_lines(path)]
    labelled_examples = build_examples(train_posts)
    print_accuracy(labelled_examples, "dev")
    print_accuracy(labelled_examples, "test")
    print_speed(train_posts)
