"""`adrwatch evaluate`."""

import json
from copy import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from adrwatch.cli import options
from adrwatch.cli.options import require_train_extra
from adrwatch.cli.train import resolve_model_directory
lazy from adrwatch.pipeline.detection import load_detector
lazy from adrwatch_models import Detector


def evaluate_model(
    files: options.LabelledFiles,
    plots: Annotated[
        Path | None, Option(file_okay=False, help="Draw precision-recall and calibration here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each file.")] = False,
    baseline: Annotated[
        str | None,
        Option(
            metavar="shipped|DIRECTORY",
            help="Also report the differences in F1 from this model, with paired intervals.",
        ),
    ] = None,
    config: options.Config = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    accurate: options.Accurate = None,
    watchlist: options.Watchlist = None,
) -> None:
    """Measure the detector on labelled posts.

    Prints every figure that each file's labels allow, with 95 % bootstrap intervals. Files are in
    the format that `train` takes.
    """
    settings = options.configure_command(
        config, model=model, threshold=threshold, accurate=accurate, watchlist=watchlist
    )
    with require_train_extra():
        from adrwatch_models.training.evaluation import (
            compare_verdicts,
            draw_plots,
            evaluate_detector,
            predict_verdicts,
        )
        from adrwatch_models.training.labelled_posts import read_labelled_posts

    corpora = {str(path): read_labelled_posts(path) for path in files}
    detector = load_detector(settings)
    baseline_detector = None
    if baseline:
        directory = resolve_model_directory(baseline)
        baseline_options = replace(settings.detector_options, model=directory)
        baseline_detector = Detector.load(baseline_options)
    curves = {}
    for name, posts in corpora.items():
        verdicts = predict_verdicts(detector, posts)
        report = evaluate_detector(detector, posts, verdicts)
        if baseline_detector:
            report |= compare_verdicts(posts, verdicts, predict_verdicts(baseline_detector, posts))
        if as_json:
            figures = {title: figure._asdict() for title, figure in report.items()}
            print(json.dumps({"file": name, "model": detector.version, "figures": figures}))
        else:
            print(f"{name}, model {detector.version}")
            print("".join(f"  {title:<36}{figure}\n" for title, figure in report.items()))
        if "F1" in report:
            labelled = [(p, v) for p, v in zip(posts, verdicts, strict=True) if p.adr is not None]
            curves[name] = [bool(p.adr) for p, _ in labelled], [v.score for _, v in labelled]
    if plots:
        draw_plots(curves, plots)
