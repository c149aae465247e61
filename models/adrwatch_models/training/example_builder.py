"""Converts a labelled post into a training example."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from adrwatch_models.components.drug_matching import DrugSelector
from adrwatch_models.document import Document, DrugCandidate, get_full_text
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.reaction_terms import ReactionTerms, stem_token
from adrwatch_models.manifest import (
    ADR,
    ASSERTIONS,
    BEGIN,
    EXPERIENCED,
    INSIDE,
    OUTSIDE,
    SENTIMENT,
    SERIOUS,
    TAGS,
)
from adrwatch_models.text.tokenizer import find_token_offsets
from adrwatch_models.training.examples import (
    ONE_HOT,
    UNKNOWN_CRITERIA,
    Example,
    SpanLabel,
    create_nan_array,
)
from adrwatch_models.training.labelled_posts import LabelledPost, LabelledSpan
from adrwatch_models.verdict import CRITERIA, INGREDIENT_SEPARATOR, SENTIMENTS

_MAX_UNTAGGED_SYMPTOMS = 4


def build_example(post: LabelledPost, lexicon: Lexicon) -> Example:
    document = Document(post, get_full_text(post), keep=True)
    DrugSelector(lexicon.drugs).match_drugs([document])
    example = Example(
        post.kind_or_default,
        list(document.masked_tokens),
        create_nan_array(len(document.tokens), len(TAGS)),
        drugs=document.drugs,
        rating=post.rating,
        synthetic=post.synthetic,
        bundled=post.bundled,
        text=document.text,
    )
    if post.adr is not None:
        example.outputs[ADR] = post.adr
    if post.serious is not None:
        example.outputs[SERIOUS] = post.serious
    elif post.adr is not None and not post.adr:
        example.outputs[SERIOUS] = 0
    if post.sentiment is not None:
        example.outputs[SENTIMENT] = [post.sentiment == each for each in SENTIMENTS]
    if post.has_spans:
        example.spans = list(_convert_spans(post, document, lexicon))
        _set_tags(example, lexicon.reactions)
        example.spans = [*example.spans, *find_untagged_symptoms(example, lexicon.reactions)]
    return example


def find_untagged_symptoms(example: Example, terms: ReactionTerms) -> list[SpanLabel]:
    """Label as not experienced the vocabulary's wordings that are tagged as no reaction."""
    labelled = {index for span in example.spans for index in range(span.start, span.end)}
    is_outside = (example.tags[:, OUTSIDE] > 0.9).tolist()
    return [
        SpanLabel(start, end, 0.0)
        for _, start, end in terms.find_matches(example.tokens)
        if all(is_outside[start:end]) and labelled.isdisjoint(range(start, end))
    ][:_MAX_UNTAGGED_SYMPTOMS]


def _convert_spans(post: LabelledPost, document: Document, lexicon: Lexicon) -> Iterator[SpanLabel]:
    if not (post.reactions or post.other_symptoms):
        return
    starts = find_token_offsets(document.text, document.tokens)
    ends = [start + len(token) for start, token in zip(starts, document.tokens, strict=True)]
    for span in post.reactions:
        start, end = bisect_right(ends, span.start), bisect_left(starts, span.end)
        if start < end:
            serious = _get_seriousness(post, span)
            criteria = [float(each in post.seriousness) for each in CRITERIA]
            yield SpanLabel(
                start,
                end,
                experienced=1.0,
                assertion=EXPERIENCED,
                term=_resolve_term(span.term, lexicon),
                drug=_resolve_drug(span.drug, document.drugs, lexicon),
                serious=serious,
                criteria=criteria if serious == 1 and any(criteria) else UNKNOWN_CRITERIA,
            )
    for symptom in post.other_symptoms:
        start, end = bisect_right(ends, symptom.start), bisect_left(starts, symptom.end)
        if start < end:
            yield SpanLabel(start, end, 0.0, ASSERTIONS.index(symptom.assertion))


def _get_seriousness(post: LabelledPost, span: LabelledSpan) -> float:
    if span.serious is not None:
        return float(span.serious)
    if post.serious is not None and (not post.serious or len(post.reactions) == 1):
        return float(post.serious)
    return math.nan


def _resolve_term(name: str | None, lexicon: Lexicon) -> str | None:
    if name is None:
        return None
    term = lexicon.find_term(name)
    return term.name if term else ""


def _resolve_drug(
    name: str | None, candidates: Sequence[DrugCandidate], lexicon: Lexicon
) -> tuple[str, ...] | None:
    """Return the ingredients of the candidate that `name` denotes, or None if that is unknown."""
    if name is None:
        return None
    for ingredients in name.split(INGREDIENT_SEPARATOR), lexicon.drugs.get_ingredients(name):
        overlaps = {
            each.ingredients: len(set(ingredients).symmetric_difference(each.ingredients))
            for each in candidates
            if not set(ingredients).isdisjoint(each.ingredients)
        }
        if overlaps:
            return min(overlaps, key=overlaps.__getitem__)
    # A class may stand for the labelled drug, as "the vaccine" does for a COVID-19 vaccine.
    return None if any(each.category == "classes" for each in candidates) else ()


def _set_tags(example: Example, terms: ReactionTerms) -> None:
    """Tag the reactions. Labels cover only a first mention, so later ones get unknown tags."""
    tokens, tags = example.tokens, example.tags
    tags[:] = ONE_HOT[OUTSIDE]
    reactions = [span for span in example.spans if span.experienced]
    if not reactions:
        return
    matches = terms.find_matches(tokens)
    names = {span.term for span in reactions} | {
        term.name
        for term, start, end in matches
        if any(span.start < end and start < span.end for span in reactions)
    }
    for term, start, end in matches:
        if term.name in names:
            tags[start:end] = np.nan
    stems = list(map(stem_token, tokens))
    for span in reactions:
        wording = stems[span.start : span.end]
        for index in range(span.end, len(stems)):
            if stems[index] == wording[0] and stems[index : index + len(wording)] == wording:
                tags[index : index + len(wording)] = np.nan
    for span in example.spans:
        tags[span.start : span.end] = ONE_HOT[INSIDE if span.experienced else OUTSIDE]
        tags[span.start] = ONE_HOT[BEGIN if span.experienced else OUTSIDE]
