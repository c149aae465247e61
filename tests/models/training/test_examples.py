import random

import numpy as np

from adrwatch_models.manifest import ASSERTIONS, BEGIN, OUTSIDE, SERIOUS
from adrwatch_models.text.tokenizer import DRUG_TOKEN
from adrwatch_models.training.augmentation import convert_to_tweet, replace_symptom, split_sentences
from adrwatch_models.training.example_builder import build_example
from adrwatch_models.training.labelled_posts import LabelledPost, LabelledSpan, OtherSymptom

TEXT = "No nausea, but a rash from Percocet. My migraine is gone. The rash stays."


def build_labelled_example(lexicon, text=TEXT, **fields):
    start = text.index("rash")
    reaction = LabelledSpan(start, start + 4, "rash", "oxycodone")
    return build_example(
        LabelledPost(text, adr=True, serious=False, reactions=[reaction], **fields), lexicon
    )


def list_spans(example):
    return [
        (" ".join(example.tokens[span.start : span.end]), span.experienced, span.term, span.drug)
        for span in example.spans
    ]


def test_example_has_reactions_and_symptoms_that_are_not_reactions(lexicon):
    example = build_labelled_example(lexicon, other_symptoms=[OtherSymptom(3, 9, "denied")])
    assert list_spans(example) == [
        ("rash", 1, "rash", ("acetaminophen", "oxycodone")),
        ("nausea", 0, None, None),
        ("migraine", 0, None, None),
    ]
    assert [span.assertion for span in example.spans] == [0, ASSERTIONS.index("denied"), None]


def test_a_later_mention_of_a_reaction_has_unknown_tags(lexicon):
    example = build_labelled_example(lexicon)
    first, later = (index for index, token in enumerate(example.tokens) if token == "rash")
    assert example.tags[first, BEGIN] == example.tags[first - 1, OUTSIDE] == 1
    assert np.isnan(example.tags[later]).all()


def test_replacing_a_symptom_shifts_the_later_labels(lexicon):
    example = build_labelled_example(lexicon)
    term = lexicon.find_term("liver failure")
    swapped = replace_symptom(example, example.spans[0], ["liver", "failure"], term)
    assert sorted(list_spans(swapped))[:2] == [
        ("liver failure", 1, "liver failure", ("acetaminophen", "oxycodone")),
        ("migraine", 0, None, None),
    ]
    assert swapped.tokens[swapped.drugs[0].token_index] == DRUG_TOKEN
    assert (example.outputs[SERIOUS], swapped.outputs[SERIOUS]) == (0, 1)


def test_a_review_sentence_becomes_a_tweet_that_names_the_reviewed_drug(lexicon):
    review = build_labelled_example(lexicon, "Good. This drug gave me a rash.", drug="oxycodone")
    [tweet] = [convert_to_tweet(each, random.Random(0)) for each in split_sentences(review)]
    assert tweet.tokens == [DRUG_TOKEN, "gave", "me", "a", "rash", "."]
    assert list_spans(tweet) == [("rash", 1, "rash", ("oxycodone",))]
    assert [(drug.ingredients, drug.token_index) for drug in tweet.drugs] == [(("oxycodone",), 0)]
