"""The options of a training run. Imports no torch, so that `--help` can show the defaults."""

from dataclasses import dataclass
from pathlib import Path

from adrwatch_models.manifest import TransformerConfig


@dataclass(frozen=True)
class TrainingConfig:
    files: tuple[Path, ...]
    output_directory: Path
    #: Labelled files for thresholds and calibration. Without any, a parent's are kept, and
    #: from scratch a tenth of `files` is held out.
    dev: tuple[Path, ...] = ()
    #: A model directory to continue training from.
    parent: Path | None = None
    #: A model directory whose transformer teaches, or the base of a new one to fine-tune.
    teacher: Path | TransformerConfig | None = None
    #: Model directories whose recurrent networks teach together, if there is no `teacher`.
    ensemble: tuple[Path, ...] = ()
    #: A Hugging Face encoder to train beside the recurrent networks, and save as the transformer.
    student_base: str | None = None
    #: Limits the tokens that this encoder reads in all its epochs, by sampling the posts.
    student_tokens: int | None = None
    #: A Hugging Face encoder, a GloVe text file, or "glove" to train vectors on the posts.
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    #: Also learn from the synthetic posts and model-labelled spans that ship with adrwatch.
    bundled_labels: bool = True
    #: Keep punctuation and numbers as words, which the paper's rules drop.
    punctuation: bool = True
    epochs: int = 8
    #: How many posts to generate for the teacher to label, per labelled post.
    unlabelled_ratio: float = 1.0
    #: The user's own products, so that their names are masked as they are in serving.
    watchlist: Path | None = None
    seed: int = 0
    device: str | None = None
    #: Holds checkpoints and the teacher's scores.
    work_directory: Path = Path(".adrwatch-training")
