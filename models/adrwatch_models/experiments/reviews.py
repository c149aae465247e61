"""The CNN-LSTM paper's three experiments, on the sentiment of reviews."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import f1_score
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split

from adrwatch_models.errors import DataError
from adrwatch_models.experiments.cnn_lstm import MODELS, ReviewModels, get_sentiment_labels
from adrwatch_models.experiments.corpora import ExperimentContext
from adrwatch_models.experiments.tables import format_mean, format_mean_and_deviation, format_table
from adrwatch_models.training.examples import Example
from adrwatch_models.verdict import SENTIMENTS

_PERCENTAGES = 10, 30, 50, 70, 90
# The paper's accuracy and F1 for each of MODELS: its tables 2 and 3.
_PAPER_HELD_OUT = [
    *[(80.7, 75.9), (79.2, 75.2), (83.3, 81.0), (80.7, 79.8)],
    *[(84.9, 82.8), (83.8, 83.1), (86.7, 86.8)],
]
_PAPER_FOLDS = [
    *[(80.4, 77.7), (78.4, 74.8), (82.9, 80.4), (80.3, 79.6)],
    *[(84.6, 82.0), (82.8, 82.8), (85.7, 85.6)],
]

type Split = tuple[Sequence[Example], Sequence[Example]]


def run_pre_training(context: ExperimentContext) -> str:
    models = ReviewModels(context)
    split = models.load_split("train"), models.load_split("test")
    return _compare_models(models, [split] * context.config.seeds, _PAPER_HELD_OUT)


def run_cross_validation(context: ExperimentContext) -> str:
    """Use folds of the training file only, so that no model is trained on a test review."""
    models = ReviewModels(context)
    reviews, config = models.load_split("train"), context.config
    if config.folds > (min_count := min(Counter(get_sentiment_labels(reviews)).values())):
        raise DataError(
            f"`folds` must be at most {min_count}, the review count of the least frequent"
            f" sentiment, got {config.folds}."
        )
    folds = RepeatedStratifiedKFold(n_splits=config.folds, n_repeats=config.repeats, random_state=0)
    splits: list[Split] = [
        ([reviews[index] for index in training], [reviews[index] for index in held_out])
        for training, held_out in folds.split(reviews, get_sentiment_labels(reviews))
    ]
    return _compare_models(models, splits, _PAPER_FOLDS)


def run_learning_curve(context: ExperimentContext) -> str:
    models = ReviewModels(context)
    reviews, test = models.load_split("train"), models.load_split("test")
    strata = get_sentiment_labels(reviews)
    parts = [
        train_test_split(reviews, train_size=percentage / 100, stratify=strata, random_state=0)[0]
        for percentage in _PERCENTAGES
    ]
    figure = Figure(figsize=(7.5, 4.5), layout="tight")
    axes = figure.subplots()
    axes.set(xlabel="share of the labelled reviews, %", ylabel="accuracy, %", xticks=_PERCENTAGES)
    rows = []
    for index, model in enumerate(MODELS):
        accuracies = [_measure_model(models, model, (part, test), 0)[0] for part in parts]
        line = "o-" if model.startswith("WSM") else "o--"
        axes.plot(
            _PERCENTAGES, np.multiply(accuracies, 100), f"C{(index + 1) // 2}{line}", label=model
        )
        rows.append([model, *map(format_mean, accuracies)])
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(context.config.output_directory / "curve.png", dpi=110)
    return format_table(["Accuracy", *(f"{percentage} %" for percentage in _PERCENTAGES)], rows)


def _compare_models(
    models: ReviewModels, splits: Sequence[Split], paper: Sequence[tuple[float, float]]
) -> str:
    rows = []
    for model, (paper_accuracy, paper_f1) in zip(MODELS, paper, strict=True):
        runs = [_measure_model(models, model, split, seed) for seed, split in enumerate(splits)]
        accuracy, *by_class = np.transpose(runs)
        overall = format_mean_and_deviation(accuracy), str(paper_accuracy)
        f1 = format_mean_and_deviation(np.mean(by_class, 0)), str(paper_f1)
        rows.append([model, *overall, *f1, *map(format_mean, by_class)])
    classes = (f"F1 {name}" for name in SENTIMENTS)
    return format_table(["Model", "Accuracy", "Paper's", "Macro-F1", "Paper's F1", *classes], rows)


def _measure_model(models: ReviewModels, model: str, split: Split, seed: int) -> list[float]:
    """Return the accuracy, followed by the F1 of each class."""
    predicted, expected = (
        models.predict_sentiments(model, *split, seed),
        get_sentiment_labels(split[1]),
    )
    by_class = f1_score(
        expected, predicted, labels=range(len(SENTIMENTS)), average=None, zero_division=0
    )
    return [np.mean(predicted == expected), *by_class]
