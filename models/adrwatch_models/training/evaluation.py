"""Evaluates the detector on labelled posts, and plots the results."""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from msgspec.structs import replace
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, precision_recall_curve

from adrwatch_models.detector import Detector
from adrwatch_models.document import get_full_text, has_overlap
from adrwatch_models.training.labelled_posts import LabelledPost, LabelledSpan
from adrwatch_models.training.loop import track_progress
from adrwatch_models.training.metrics import (
    Estimate,
    MatchCounts,
    bootstrap_f1_difference,
    bootstrap_metric,
    compute_b_cubed,
    compute_binary_metrics,
    compute_calibration_error,
    compute_match_f1,
    count_overlaps,
    count_pair_matches,
    divide_counts,
    estimate_proportion,
)
from adrwatch_models.verdict import INGREDIENT_SEPARATOR, Verdict

type Report = dict[str, Estimate]

_BATCH_SIZE = 512
# Launched after the labelled tweets were written.
_RECENT_DRUGS = (
    *("ozempic", "mounjaro", "rinvoq", "skyrizi", "dupixent", "vraylar", "caplyta", "auvelity"),
    *("nurtec", "ubrelvy", "paxlovid", "entresto", "qelbree", "quviviq", "zepbound", "trikafta"),
)


def predict_verdicts(detector: Detector, posts: Sequence[LabelledPost]) -> list[Verdict]:
    starts = track_progress(range(0, len(posts), _BATCH_SIZE), "scoring")
    return [each for i in starts for each in detector.detect(posts[i : i + _BATCH_SIZE])]


def evaluate_detector(
    detector: Detector, posts: Sequence[LabelledPost], verdicts: Sequence[Verdict]
) -> Report:
    """Return every metric for which `posts` have labels."""
    report = {
        "posts": Estimate(len(posts)),
        "flagged": Estimate(sum(each.adr for each in verdicts)),
    }
    pairs = [pair for pair in zip(posts, verdicts, strict=True) if pair[0].adr is not None]
    if any(post.adr for post, _ in pairs):
        report |= _evaluate_adr(detector, pairs)
    if any(post.serious for post, _ in pairs):
        known = [(bool(p.serious), v.serious) for p, v in pairs if p.serious is not None]
        figures = compute_binary_metrics(*zip(*known, strict=True))
        report |= {f"serious {name}": figures[name] for name in ("recall", "precision")}
    if sentiments := [p.sentiment == v.sentiment for p, v in pairs if p.sentiment]:
        report["sentiment accuracy"] = estimate_proportion(sentiments)
    if any(post.reactions for post, _ in pairs):
        report["span F1"] = _compute_span_f1(pairs)
        report["span F1, ADR posts only"] = _compute_span_f1([(p, v) for p, v in pairs if p.adr])
        if reviews := list(_join_reviews(posts)):
            whole = list(zip(reviews, predict_verdicts(detector, reviews), strict=True))
            report["span F1, whole reviews"] = _compute_span_f1(whole)
        report |= _evaluate_terms(pairs)
    if _has_findings(posts):
        counts = [count_pair_matches(v.reactions, post.reactions) for post, v in pairs]
        report["pair F1"] = bootstrap_metric(counts, compute_match_f1)
        report["pair precision"] = bootstrap_metric([c[:2] for c in counts], divide_counts)
        report["pair recall"] = bootstrap_metric([c[2:] for c in counts], divide_counts)
    return report


def compare_verdicts(
    posts: Sequence[LabelledPost], verdicts: Sequence[Verdict], baseline: Sequence[Verdict]
) -> Report:
    """Return how much higher each F1 is for `verdicts` than for `baseline`."""
    rows = [row for row in zip(posts, verdicts, baseline, strict=True) if row[0].adr is not None]
    counters = {"F1 less the baseline's": _count_flag_matches}
    if _has_findings(posts):
        counters["pair F1 less the baseline's"] = lambda post, verdict: count_pair_matches(
            verdict.reactions, post.reactions
        )
    return {
        title: bootstrap_f1_difference(
            [count(post, verdict) for post, verdict, _ in rows],
            [count(post, other) for post, _, other in rows],
        )
        for title, count in counters.items()
        if rows
    }


def _count_flag_matches(post: LabelledPost, verdict: Verdict) -> MatchCounts:
    is_hit = bool(post.adr and verdict.adr)
    return is_hit, verdict.adr, is_hit, bool(post.adr)


def _has_findings(posts: Sequence[LabelledPost]) -> bool:
    return any(span.term and span.drug for post in posts for span in post.reactions)


def _evaluate_adr(detector: Detector, pairs: Sequence[tuple[LabelledPost, Verdict]]) -> Report:
    labels = [bool(post.adr) for post, _ in pairs]
    scores = [verdict.score for _, verdict in pairs]
    report = compute_binary_metrics(labels, [verdict.adr for _, verdict in pairs])
    report["average precision"] = Estimate(float(average_precision_score(labels, scores)))
    report["calibration error"] = Estimate(compute_calibration_error(labels, scores))
    if all(post.kind_or_default == "tweet" for post, _ in pairs):
        report["ADR tweets with a drug found"] = estimate_proportion(
            [bool(v.drugs) for p, v in pairs if p.adr]
        )
        generator = random.Random(0)
        swapped = [_substitute_recent_drugs(post, verdict, generator) for post, verdict in pairs]
        flags = [verdict.adr for verdict in predict_verdicts(detector, swapped)]
        report["F1 with recent drugs swapped in"] = compute_binary_metrics(labels, flags)["F1"]
    return report


def _substitute_recent_drugs(
    post: LabelledPost, verdict: Verdict, generator: random.Random
) -> LabelledPost:
    text = get_full_text(post)
    ranges = {(drug.start, drug.end) for drug in verdict.drugs if drug.start is not None}
    for start, end in sorted(ranges, reverse=True):
        text = text[:start] + generator.choice(_RECENT_DRUGS) + text[end:]
    return replace(post, text=text, title=None, reactions=[])


def _compute_span_f1(pairs: Sequence[tuple[LabelledPost, Verdict]]) -> Estimate:
    """Exclude positives without spans. All spans of an unflagged post count as missed."""
    counts = [count_overlaps(v.reactions, post.reactions) for post, v in pairs if post.has_spans]
    return bootstrap_metric(counts, compute_match_f1)


def _join_reviews(posts: Sequence[LabelledPost]) -> Iterator[LabelledPost]:
    """Join each review's sentences, excluding the positives that lack spans."""
    usable = sorted((p for p in posts if p.review and p.has_spans), key=lambda p: p.review or "")
    for _, group in groupby(usable, lambda post: post.review):
        sentences = list(group)
        text, spans = "", []
        for sentence in sentences:
            spans += [
                LabelledSpan(len(text) + s.start, len(text) + s.end) for s in sentence.reactions
            ]
            text += sentence.text + " "
        yield replace(sentences[0], text=text, reactions=spans, adr=bool(spans))


def _evaluate_terms(pairs: Sequence[tuple[LabelledPost, Verdict]]) -> Report:
    """Evaluate the terms and drugs of the predicted spans that overlap a labelled span."""
    matches = [
        (reaction, span)
        for post, verdict in pairs
        for span in post.reactions
        for reaction in verdict.reactions
        if has_overlap(reaction, span)
    ]
    outcomes = {
        "found spans given a term": [reaction.term is not None for reaction, _ in matches],
        "found spans with the right term": [r.term == s.term for r, s in matches if s.term],
        "found spans with the right drug": [
            not set(s.drug.split(INGREDIENT_SEPARATOR)).isdisjoint(
                (r.drug or "").split(INGREDIENT_SEPARATOR)
            )
            for r, s in matches
            if s.drug
        ],
    }
    report = {title: estimate_proportion(each) for title, each in outcomes.items() if each}
    # A span with no term is a cluster of its own.
    if clusters := [(r.term or i, s.concept) for i, (r, s) in enumerate(matches) if s.concept]:
        report["terms against concepts, B-cubed F1"] = Estimate(compute_b_cubed(clusters))
    return report


def draw_plots(
    results: Mapping[str, tuple[Sequence[bool], Sequence[float]]], directory: Path
) -> None:
    """`results` holds each file's labels and scores."""
    ranking, calibration = (Figure(figsize=(5.5, 5), layout="tight").subplots() for _ in range(2))
    ranking.set(xlabel="recall", ylabel="precision")
    calibration.set(xlabel="score", ylabel="share that report a reaction")
    calibration.plot([0, 1], [0, 1], ":", color="grey")
    for name, (labels, scores) in results.items():
        precision, recall, _ = precision_recall_curve(labels, scores)
        ranking.plot(recall, precision, label=name)
        observed, predicted = calibration_curve(labels, scores, n_bins=10)
        calibration.plot(predicted, observed, "o-", label=name)
    directory.mkdir(parents=True, exist_ok=True)
    for axes, name in (ranking, "precision-recall"), (calibration, "calibration"):
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend()
        if isinstance(axes.figure, Figure):
            axes.figure.savefig(directory / f"{name}.png", dpi=130)
