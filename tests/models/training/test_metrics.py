import pytest

from adrwatch_models.training.labelled_posts import LabelledSpan
from adrwatch_models.training.metrics import (
    compute_b_cubed,
    compute_binary_metrics,
    compute_calibration_error,
    count_pair_matches,
)


def test_binary_metrics():
    labels = [True] * 4 + [False] * 6
    flags = [True, True, True, False, True, True, False, False, False, False]
    metrics = compute_binary_metrics(labels * 10, flags * 10)
    assert {name: estimate.value for name, estimate in metrics.items()} == pytest.approx(
        {"precision": 3 / 5, "recall": 3 / 4, "F1": 2 / 3, "macro-F1": (2 / 3 + 8 / 11) / 2}
    )
    low, high = metrics["F1"].interval
    assert 0.5 < low < 2 / 3 < high < 0.8


def test_calibration_error():
    labels, scores = [True, False, False, False], [0.95, 0.95, 0.05, 0.05]
    assert compute_calibration_error(labels, scores) == pytest.approx((0.45 + 0.05) / 2)


def test_b_cubed():
    assert compute_b_cubed([("a", 1), ("a", 1), ("b", 2)]) == 1
    assert compute_b_cubed([("a", 1), ("a", 2)]) == pytest.approx(2 / 3)


def test_pairs_are_distinct_and_match_on_any_ingredient():
    def build_spans(*pairs):
        return [LabelledSpan(0, 1, term, drug) for drug, term in pairs]

    predicted = build_spans(
        ("a + b", "rash"), ("a + b", "rash"), ("a", "pain"), ("a", None), (None, "itching")
    )
    expected = build_spans(("b", "rash"), ("c", "pain"), ("c", "fever"), ("c", "unspecified"))
    assert count_pair_matches(predicted, expected) == (1, 2, 1, 3)
