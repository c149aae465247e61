import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch_models.document import DrugCandidate, DrugOrigin, SpanPrediction
from adrwatch_models.inference.ensemble import average_spans
from adrwatch_models.inference.predictor import NetworkInput
from adrwatch_models.inference.spans import decode_ranges
from adrwatch_models.inference.windows import split_windows
from adrwatch_models.text.tokenizer import DRUG_TOKEN

# Outside, begin and inside probabilities; `b` is a weak begin tag, `s` and `S` are
# alternative starts of one span, and `_` is padding.
TAGS = {
    "O": [1, 0, 0],
    "B": [0.1, 0.9, 0],
    "I": [0.2, 0, 0.8],
    "b": [0.9, 0.1, 0],
    "s": [0.6, 0.4, 0],
    "S": [0, 0.6, 0.4],
    "_": [0, 1, 0],
}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["OBIO"], [(0, 1, 2, 0.9)]),
        (["BBI"], [(0, 0, 0, 0.9), (0, 1, 2, 0.9)]),
        (["OOB", "IIO"], [(0, 2, 2, 0.9), (1, 0, 1, 0.8)]),
        (["bOB", "Ob_"], [(0, 2, 2, 0.9), (1, 1, 1, 0.1)]),
        (["OO_"], []),
        (["sSO"], [(0, 1, 1, 1.0)]),
    ],
)
def test_decode_ranges(rows, expected):
    tags = np.array([[TAGS[tag] for tag in row] for row in rows])
    mask = np.array([[tag != "_" for tag in row] for row in rows])
    assert [(*each[:3], round(each[3], 3)) for each in decode_ranges(tags, mask)] == expected


@given(st.lists(st.sampled_from(["word", ".", "", DRUG_TOKEN]), min_size=1), st.integers(2, 9))
def test_windows_partition_the_tokens_and_all_have_the_drug(tokens, max_tokens):
    drugs = [
        DrugCandidate(("aspirin",), "pain", DrugOrigin.TEXT, index)
        for index, token in enumerate(tokens)
        if token == DRUG_TOKEN
    ]
    windows = list(split_windows(NetworkInput(tokens, drugs), max_tokens))
    assert [token for _, window in windows for token in window.tokens] == tokens
    for offset, window in windows:
        assert window.tokens == tokens[offset : offset + len(window.tokens)]
        assert len(window.tokens) <= max_tokens
        assert bool(window.drugs) == bool(drugs)
        named = [drug for drug in window.drugs if drug.origin is DrugOrigin.TEXT]
        assert [window.tokens[drug.token_index] for drug in named] == [DRUG_TOKEN] * len(named)


def test_averaging_halves_a_span_that_one_network_misses():
    first = [SpanPrediction(0, 2, 0.9, term="rash", term_probability=0.5), SpanPrediction(5, 6, 1)]
    second = [SpanPrediction(1, 3, 0.7, term="hives", term_probability=0.8)]
    assert [
        (span.start, span.end, span.term, round(span.tag_probability, 3))
        for span in average_spans(first, second, 0.5)
    ] == [(0, 2, "hives", 0.8), (5, 6, None, 0.5)]
