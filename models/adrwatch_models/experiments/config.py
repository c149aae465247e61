"""Experiment settings. Has no heavy imports, so that `--help` can show the defaults."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from adrwatch_models.training.config import TrainingConfig


class Experiment(StrEnum):
    ABLATION = "ablation"
    VECTORS = "vectors"
    CLUSTERS = "clusters"
    PRE_TRAINING = "pre-training"
    CROSS_VALIDATION = "cross-validation"
    CURVE = "curve"


@dataclass(frozen=True)
class ExperimentConfig:
    """The defaults are the papers' settings, where the papers state them."""

    #: Contains tweets/ and reviews/.
    data_directory: Path
    output_directory: Path = Path("results")
    seeds: int = 3
    tweet_epochs: int = 10
    review_epochs: int = 6
    weak_epochs: int = 2
    folds: int = 10
    repeats: int = 10
    bert: str = "google-bert/bert-base-uncased"
    #: The encoder from which the pretrained model's word vectors are derived.
    encoder: str = TrainingConfig.vectors
    device: str | None = None
    work_directory: Path = TrainingConfig.work_directory
