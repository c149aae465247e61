"""`adrwatch reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from adrwatch.cli import options
from adrwatch.cli.options import require_train_extra
from adrwatch_models.experiments.config import Experiment, ExperimentConfig


def reproduce_experiments(
    data: Annotated[
        Path,
        Argument(exists=True, file_okay=False, help="The directory with tweets/ and reviews/."),
    ],
    experiments: Annotated[
        list[Experiment] | None, Argument(help="The experiments to run.  [default: all]")
    ] = None,
    out: Annotated[
        Path, Option(file_okay=False, help="The output directory for tables and plots.")
    ] = ExperimentConfig.output_directory,
    seeds: Annotated[
        int, Option(min=1, help="Runs to average on a test file.")
    ] = ExperimentConfig.seeds,
    tweet_epochs: Annotated[
        int, Option(min=1, help="Epochs on the tweets.")
    ] = ExperimentConfig.tweet_epochs,
    review_epochs: Annotated[
        int, Option(min=1, help="Epochs on the labelled reviews.")
    ] = ExperimentConfig.review_epochs,
    weak_epochs: Annotated[
        int, Option(min=1, help="Epochs on the rated reviews.")
    ] = ExperimentConfig.weak_epochs,
    folds: Annotated[
        int, Option(min=2, help="Folds of the cross-validation.")
    ] = ExperimentConfig.folds,
    repeats: Annotated[
        int, Option(min=1, help="Repetitions of the cross-validation.")
    ] = ExperimentConfig.repeats,
    bert: Annotated[
        str, Option(help="The encoder that GloVe is compared with.")
    ] = ExperimentConfig.bert,
    encoder: Annotated[
        str, Option(help="The encoder of the tuned vectors.")
    ] = ExperimentConfig.encoder,
    device: options.Device = None,
    work: Annotated[
        Path, Option(help="The directory for checkpoints and finished runs.")
    ] = ExperimentConfig.work_directory,
) -> None:
    """Rerun the experiments of the two papers behind the models.

    Prints each table beside the paper's figures. After an interruption, the same command resumes
    from its last epoch.
    """
    with require_train_extra():
        from adrwatch_models.experiments.runner import run_experiments

    plan = ExperimentConfig(
        data_directory=data,
        output_directory=out,
        seeds=seeds,
        tweet_epochs=tweet_epochs,
        review_epochs=review_epochs,
        weak_epochs=weak_epochs,
        folds=folds,
        repeats=repeats,
        bert=bert,
        encoder=encoder,
        device=device,
        work_directory=work,
    )
    for results in run_experiments(experiments or Experiment, plan):
        print(results, flush=True)
