"""`adrwatch train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from adrwatch.cli import options
from adrwatch.cli.options import require_train_extra
from adrwatch.core.errors import UsageError
from adrwatch_models.manifest import PRETRAINED_DIRECTORY, TransformerConfig
from adrwatch_models.training.config import TrainingConfig


def resolve_model_directory(name: str | None) -> Path | None:
    return None if name is None else PRETRAINED_DIRECTORY if name == "shipped" else Path(name)


def run_training(
    files: options.LabelledFiles,
    out: Annotated[Path, Option(file_okay=False, help="The model directory to write.")],
    dev: Annotated[
        list[Path] | None,
        Option(
            exists=True,
            dir_okay=False,
            help="Labelled posts to set thresholds on; may repeat. Without it, --from keeps its"
            " thresholds, and a new model holds out a tenth of FILE.",
        ),
    ] = None,
    parent: Annotated[
        str | None,
        Option(
            "--from", metavar="shipped|DIRECTORY", help="Fine-tune a model.  [default: scratch]"
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(
            metavar="new|shipped|DIRECTORY",
            help="Distil from a transformer, which also becomes the model's --accurate network."
            " `new` fine-tunes one, which needs a GPU for a large corpus.  [default: none]",
        ),
    ] = None,
    teacher_base: Annotated[
        str | None, Option(help="A BERT-like Hugging Face model for a new teacher.")
    ] = None,
    ensemble: Annotated[
        list[str] | None,
        Option(
            metavar="shipped|DIRECTORY",
            help="Distil from the average of a model's two recurrent networks, which is fast on a"
            " CPU. Repeat it for more models.",
        ),
    ] = None,
    student_base: Annotated[
        str | None,
        Option(
            help="Also train this small Hugging Face encoder, as the --accurate network in place"
            " of any teacher."
        ),
    ] = None,
    student_tokens: Annotated[
        int | None,
        Option(min=1, help="Sample the posts so that --student-base reads this many words."),
    ] = None,
    vectors: Annotated[
        str, Option(help="A Hugging Face encoder, a GloVe text file, or `glove` to train them.")
    ] = TrainingConfig.vectors,
    bundled_labels: Annotated[
        bool, Option(help="Also learn from adrwatch's synthetic and model-labelled data.")
    ] = TrainingConfig.bundled_labels,
    punctuation: Annotated[
        bool, Option(help="Let the networks see punctuation and numbers.")
    ] = TrainingConfig.punctuation,
    epochs: Annotated[int, Option(min=1, help="Passes over the posts.")] = TrainingConfig.epochs,
    made_up: Annotated[
        float, Option(min=0, help="Posts to generate for the teacher, per labelled post.")
    ] = TrainingConfig.unlabelled_ratio,
    watchlist: options.Watchlist = None,
    seed: Annotated[int, Option(help="Seeds every random choice.")] = TrainingConfig.seed,
    device: options.Device = None,
    work: Annotated[
        Path, Option(help="For checkpoints and the teacher's scores.")
    ] = TrainingConfig.work_directory,
) -> None:
    """Train the tweet and review models on labelled posts.

    A line is a post with `adr` (true or false) and, if known, `serious`, `sentiment` and
    `reactions` ([{"start", "end", "term", "drug"}]). A teacher labels the posts without `adr`, and
    reviews with a `rating` are used in pretraining. An interrupted run resumes from its last epoch.
    """
    if out.exists() and any(out.iterdir()) and not (out / "manifest.json").exists():
        raise UsageError(f"--out must be a new directory or a model's, but {out} has other files.")
    if teacher and ensemble:
        raise UsageError("--teacher and --ensemble both select the teacher; give only one.")
    with require_train_extra():
        from adrwatch_models.training.train import train_model

    new_teacher = TransformerConfig(teacher_base) if teacher_base else TransformerConfig()
    manifest = train_model(
        TrainingConfig(
            files=tuple(files),
            output_directory=out,
            dev=tuple(dev or ()),
            parent=resolve_model_directory(parent),
            teacher=new_teacher if teacher == "new" else resolve_model_directory(teacher),
            ensemble=tuple(filter(None, map(resolve_model_directory, ensemble or ()))),
            student_base=student_base,
            student_tokens=student_tokens,
            vectors=vectors,
            bundled_labels=bundled_labels,
            punctuation=punctuation,
            epochs=epochs,
            unlabelled_ratio=made_up,
            watchlist=watchlist,
            seed=seed,
            device=device,
            work_directory=work,
        )
    )
    typer.echo(f"Wrote model {manifest.version}. Use it with --model {out}", err=True)
