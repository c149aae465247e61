"""Speed optimizations must not change which posts are flagged."""

import json
import random
from importlib.resources import files

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch_models import Detector, Options
from adrwatch_models.document import convert_post
from adrwatch_models.inference.batching import TorchPredictor
from adrwatch_models.inference.gate import GatePredictor
from adrwatch_models.inference.torch_backend import TweetPredictor, build_predictors
from adrwatch_models.manifest import PRETRAINED_DIRECTORY
from adrwatch_models.persistence import load_model
from adrwatch_models.text.tokenizer import split_ascii_words, tokenize_text

SAMPLE = (files("adrwatch.sources.demo") / "synthetic.jsonl").read_text("utf-8").splitlines()
POSTS = [post for post in map(json.loads, SAMPLE) if "text" in post]
NAMES = ["Zoloft", "SERTRALINE", "z-pak", "valproic", "acid", "seroquell", "Métformine", "lithium"]
SEPARATORS = [*" \n\t\xa0.,/#@-'’*(😩\ud800", "&#39;", "10mg", "s", "took", "https://"]


def disable_gate(monkeypatch):
    def predict_logits(gate, texts):
        return np.full(len(texts), np.inf, np.float32)

    monkeypatch.setattr(GatePredictor, "predict_logits", predict_logits)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(NAMES + SEPARATORS)).map("".join))
def test_prefilter_has_no_false_negatives(drugs, text):
    assert drugs.may_contain_drug(text) or not drugs.find_mentions(tokenize_text(text))


@pytest.mark.parametrize(
    "text", ["", "this commute gives me a headache", "lithium batteries are cheap", "@prozac hello"]
)
def test_prefilter_rejects_text_without_a_drug(drugs, text):
    assert not drugs.may_contain_drug(text)


def test_prefilter_equals_the_full_matcher_on_the_sample_posts(drugs):
    texts = [post["text"] for post in POSTS]
    expected = [bool(drugs.find_mentions(tokenize_text(text))) for text in texts]
    assert set(expected) == {False, True}
    assert list(map(drugs.may_contain_drug, texts)) == expected


def test_split_ascii_words_normalizes_text():
    text = "Can’t\xa0SLEEP...it's @someone😩dizzy/sick náusea won&#39;t 𝐞𝐚𝐭"
    assert (
        b" ".join(split_ascii_words(text)) == b"cant sleep its @someone dizzy sick nausea wont eat"
    )


def test_gate_drops_tweets_and_loses_at_most_one_percent(detector, monkeypatch):
    gated = detector.detect(POSTS)
    disable_gate(monkeypatch)
    pairs = list(zip(gated, detector.detect(POSTS), strict=True))
    assert sum(actual.score != ungated.score for actual, ungated in pairs) > 3
    assert all(actual == ungated for actual, ungated in pairs if actual.adr)
    assert sum(ungated.adr for actual, ungated in pairs if not actual.adr) <= len(POSTS) // 100


@pytest.mark.parametrize(
    "text",
    [
        "lisinopril shortage at the hospital pharmacy again",
        "new lisinopril study on seizures out today",
        "Great offers on garden furniture at our new online store this weekend. " * 9
        + "Lisinopril gave me a cough",
    ],
)
def test_gate_passes_serious_phrases_and_a_clause_in_a_long_post(detector, monkeypatch, text):
    gated = detector.detect([text])
    disable_gate(monkeypatch)
    assert gated == detector.detect([text])


def test_gate_score_is_independent_of_the_other_texts(terms):
    tweets, _ = build_predictors(load_model(PRETRAINED_DIRECTORY), torch.device("cpu"), terms)
    gate, generator = GatePredictor(tweets, terms), random.Random(0)
    words = ["zoloft", "gave", "me", "a", "bad", "rash", "but", "the", "new", "price", "is", "good"]
    texts = [" ".join(generator.choices(words, k=count)) for count in [*range(45), 4000, 0]]
    expected = [gate.predict_logits([text])[0] for text in texts]
    assert gate.predict_logits(texts) == pytest.approx(expected, abs=1e-4)


def test_low_threshold_lowers_the_gate_threshold(detector, monkeypatch):
    zero_threshold = Detector.load(Options(threshold=0.0)).detect(POSTS)
    disable_gate(monkeypatch)
    assert [each.score for each in zero_threshold] == [
        each.score for each in detector.detect(POSTS)
    ]


def test_screening_reports_a_score_for_each_post_that_names_a_drug(detector):
    posts = list(map(convert_post, POSTS))
    verdicts, screening = detector.detect(posts), detector.screen(posts)
    scores = [each.score for each in verdicts if each.drugs or each.sentiment]
    assert sorted(screening.scores["tweet"] + screening.scores["review"]) == sorted(scores)
    assert screening.kept == {index: each for index, each in enumerate(verdicts) if each.adr}


def has_same_verdicts(detector, other):
    pairs = list(zip(detector.detect(POSTS), other, strict=True))
    near = sum(abs(actual.score - expected.score) < 0.01 for actual, expected in pairs)
    return near >= len(pairs) - 1 and all(actual.adr == expected.adr for actual, expected in pairs)


def test_half_precision_matches_full_precision(detector, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TorchPredictor, "uses_half_precision", True)
        patch.setattr(
            TweetPredictor,
            "compute_states",
            lambda predictor, words: predictor.network.compute_states(words),
        )
        patch.setattr(torch.backends.mkldnn, "enabled", False)  # it has no half-precision LSTM
        verdicts = Detector.load(Options(device="cpu")).detect(POSTS)
    assert has_same_verdicts(detector, verdicts)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_verdicts_match_cpu_verdicts():
    on_gpu = Detector.load(Options(device="cuda")).detect(POSTS)
    assert has_same_verdicts(Detector.load(Options(device="cpu")), on_gpu)
