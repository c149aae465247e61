"""Runs experiments by name."""

from collections.abc import Iterable, Iterator

from adrwatch_models.experiments import reviews, tweets
from adrwatch_models.experiments.config import Experiment, ExperimentConfig
from adrwatch_models.experiments.corpora import ExperimentContext

_EXPERIMENTS = {
    Experiment.ABLATION: tweets.run_ablation,
    Experiment.VECTORS: tweets.compare_vectors,
    Experiment.CLUSTERS: tweets.plot_clusters,
    Experiment.PRE_TRAINING: reviews.run_pre_training,
    Experiment.CROSS_VALIDATION: reviews.run_cross_validation,
    Experiment.CURVE: reviews.run_learning_curve,
}


def run_experiments(experiments: Iterable[Experiment], config: ExperimentConfig) -> Iterator[str]:
    """Yield each experiment's table, and write it and any plot to `config.output_directory`."""
    context = ExperimentContext(config)
    config.output_directory.mkdir(parents=True, exist_ok=True)
    for experiment in experiments:
        results = f"## {experiment}\n\n{_EXPERIMENTS[experiment](context)}"
        (config.output_directory / f"{experiment}.md").write_text(results, "utf-8")
        yield results
