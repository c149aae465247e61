"""The multi-GRU paper's three experiments."""

from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import average_precision_score, f1_score

from adrwatch_models.experiments.corpora import ExperimentContext
from adrwatch_models.experiments.multi_gru import ABLATION, TweetRun, Variant
from adrwatch_models.experiments.tables import format_mean, format_mean_and_deviation, format_table
from adrwatch_models.manifest import ADR
from adrwatch_models.training.calibration import find_best_threshold
from adrwatch_models.training.labelled_posts import read_labelled_posts
from adrwatch_models.training.metrics import compute_binary_metrics

_PSB_MONTHS = "2013-04", "2013-05", "2013-06", "2013-07"
# F1 on SMM4H 2018 and PSB 2016. The paper states "+ vMF" and BERT only as differences.
_PAPER = {
    "Bi-GRU": ("35.9", "52.9"),
    "+ vMF": ("40.6", "54.1"),
    "+ multi-GRU": ("54.2", "57.8"),
    "+ attention": ("68.2", "62.9"),
    "+ QA (the whole model)": ("81.3", "73.3"),
    "GloVe, frozen": ("81.3", "73.3"),
    "BERT, frozen": ("80.1", "73.1"),
}


def run_ablation(context: ExperimentContext) -> str:
    return _compare_variants(context, ABLATION)


def compare_vectors(context: ExperimentContext) -> str:
    pretrained = Variant(vectors=context.config.encoder, tuned=True)
    variants = {
        "GloVe, frozen": Variant(),
        "BERT, frozen": Variant(vectors=context.config.bert),
        "Encoder, tuned": pretrained,
        "The same with punctuation and numbers": pretrained._replace(punctuation=True),
    }
    return _compare_variants(context, variants)


def _compare_variants(context: ExperimentContext, variants: Mapping[str, Variant]) -> str:
    test = read_labelled_posts(context.config.data_directory / "tweets/test.jsonl")
    psb = np.array([post.month in _PSB_MONTHS for post in test])
    rows = []
    for name, variant in variants.items():
        runs = [
            _measure_run(TweetRun(context, variant, seed), psb)
            for seed in range(context.config.seeds)
        ]
        dev_ap, ap, f1, low, high, psb_f1 = np.transpose(runs)
        paper, psb_paper = _PAPER.get(name, ("", ""))
        smm4h = format_mean_and_deviation(f1), f"{format_mean(low)} to {format_mean(high)}", paper
        ranking = map(format_mean_and_deviation, (dev_ap, ap))
        rows.append([name, *ranking, *smm4h, format_mean_and_deviation(psb_f1), psb_paper])
    header = ["Dev AP", "Test AP", "F1", "Its interval", "Paper's", "PSB F1", "Paper's"]
    return format_table(["Variant", *header], rows)


def _measure_run(run: TweetRun, psb: NDArray[np.bool_]) -> list[float]:
    dev_labels, labels = (
        np.array([each.outputs[ADR] for each in run.load_examples(split)])
        for split in ("dev", "test")
    )
    dev_scores, scores = run.predict_scores("dev").numpy(), run.predict_scores("test").numpy()
    flags = scores >= find_best_threshold(dev_scores, dev_labels)
    f1 = compute_binary_metrics((labels == 1).tolist(), flags.tolist())["F1"]
    assert f1.interval
    ranking = map(average_precision_score, (dev_labels, labels), (dev_scores, scores), strict=True)
    return [*ranking, f1.value, *f1.interval, f1_score(labels[psb], flags[psb], zero_division=0)]


def plot_clusters(context: ExperimentContext) -> str:
    """Plot the question keywords of the dev tweets, coloured by their most probable vMF factor."""
    run = TweetRun(context, Variant(), 0)
    predictor, dev = run.train_predictor(), run.load_examples("dev")
    questions = [
        (n, each.outputs[ADR])
        for each in dev
        for n in predictor.questions.select_questions(each.tokens)
    ]
    question_ids, labels = np.array([pair for pair in questions if pair[0]], int).T
    distinct, indices, counts = np.unique(question_ids, return_inverse=True, return_counts=True)
    keywords = [predictor.questions.keywords[question_id] for question_id in distinct]
    assert predictor.network.mixture
    with torch.inference_mode():
        unit_vectors = predictor.network.embed_keywords(predictor.encode_batch(keywords))
        factors = predictor.network.mixture(unit_vectors).factors.argmax(1).cpu().numpy()
    tsne = TSNE(perplexity=min(20, len(unit_vectors) - 1), metric="cosine", random_state=0)
    points = tsne.fit_transform(unit_vectors.cpu().numpy())

    names = [" ".join(words).removeprefix("<drug> ") for words in keywords]
    by_frequency = np.argsort(-counts, kind="stable")
    figure = Figure(figsize=(8, 6), layout="tight")
    axes = figure.subplots()
    axes.set(xticks=[], yticks=[], title="Question keywords by vMF factor (t-SNE)")
    axes.margins(0.1)
    rows = []
    for factor in np.unique(factors):
        members = by_frequency[factors[by_frequency] == factor]
        x, y = points[members].T
        axes.scatter(x, y, s=14 * counts[members] ** 0.7, alpha=0.65, label=f"{factor + 1}")
        for index in members[:3]:
            axes.annotate(names[index], points[index], fontsize=8, ha="center")
        answers = labels[factors[indices] == factor]
        examples = ", ".join(dict.fromkeys(names[index] for index in members[:4]))
        rows.append([str(factor + 1), str(len(answers)), format_mean(answers), examples])
    axes.legend(title="factor", loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(context.config.output_directory / "clusters.png", dpi=110)
    return format_table(["Factor", "Questions", "In ADR tweets, %", "Commonest keywords"], rows)
