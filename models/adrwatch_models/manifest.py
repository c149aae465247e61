"""The format of a model directory: its manifest, file checksums and network output columns."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from adrwatch_models.errors import ModelError

#: Raised when a folder written by this code could not be read by an earlier release.
FORMAT = 2

PRETRAINED_DIRECTORY = Path(__file__).parent / "pretrained"
MANIFEST_FILE = "manifest.json"
VOCABULARY_FILE = "vocabulary.txt"

# Columns of a network's logits. The multi-GRU has the first two.
ADR, SERIOUS, SENTIMENT = 0, 1, slice(2, 5)
OUTPUTS = 5
# Token tags: outside a reaction, its first token, or a later token.
OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
#: What a post states about a symptom. Only the first is a reaction.
ASSERTIONS = (
    "experienced",
    "denied",
    "feared",
    "hypothetical",
    "history",
    "indication",
    "intended",
)
EXPERIENCED = 0


Kind = Literal["tweet", "review"]
KINDS: tuple[Kind, Kind] = ("tweet", "review")
Size = Annotated[int, msgspec.Meta(gt=0, le=4096)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class NetworkConfig(msgspec.Struct, frozen=True):
    """Hyperparameters of the multi-GRU and the CNN-LSTM."""

    vector: Size = 64
    hidden: Size = 64
    word_dropout: Probability = 0.2

    #: The multi-GRU's vMF factor count. With 0, keyword vectors are used unchanged.
    factors: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 8
    question_gru: bool = True
    #: Without attention, a GRU's states are max-pooled.
    attention: bool = True
    gate_filters: Size = 32

    filters: Size = 32
    #: The CNN-LSTM's convolution widths. If empty, the LSTM receives the word vectors.
    widths: tuple[Size, ...] = (1, 3, 5)
    pool: Size = 4
    feature_dropout: Probability = 0.25
    lstm: bool = True

    #: The width of each direction of the tagger's Bi-LSTM. With 0 there is none.
    tagger_context: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 0
    #: The terms that the span heads predict. With none there are no span heads.
    terms: tuple[str, ...] = ()
    #: A longer post is split into windows. The defaults are those of format 1.
    tweet_window: Size = 64
    review_window: Size = 320


class TransformerConfig(msgspec.Struct, frozen=True):
    base: str = "FacebookAI/roberta-base"
    #: Only this many of the base model's lowest layers are kept; all of them by default.
    layers: Size | None = None
    #: The terms that the span heads predict. With none there are no span heads.
    terms: tuple[str, ...] = ()


class OperatingPoint(msgspec.Struct):
    name: str
    threshold: Probability
    precision: Probability
    recall: Probability


class Calibration(msgspec.Struct):
    """Maps logits to a probability, and sets its threshold. Fitted on the dev files."""

    #: One weight per logit: the recurrent network's, then the transformer's.
    weights: list[float]
    bias: float
    threshold: Probability
    operating_points: list[OperatingPoint]


class CascadeConfig(msgspec.Struct):
    #: The range of first-stage probabilities that the transformer rescores.
    band: tuple[Probability, Probability]
    calibration: Calibration
    #: The transformer's weight in the average of the two networks' spans.
    span_weight: Probability = 0


class DecisionConfig(msgspec.Struct):
    """The calibration and thresholds for one kind of post."""

    adr: Calibration
    serious_threshold: Probability
    #: The share of dev posts in each tenth of the score range, for spotting drift.
    score_shares: list[float]
    #: A tweet with a lower gate score skips the multi-GRU.
    gate_threshold: Probability = 0
    cascade: CascadeConfig | None = msgspec.field(default=None, name="second_reading")
    #: False for a review network trained without sentiment labels.
    sentiment: bool = True

    def clear_measurements(self) -> None:
        """Discard measurements that retraining invalidates, but keep the decision thresholds."""
        self.gate_threshold = 0  # the gate is not validated against the retrained network
        self.adr.operating_points = []
        if self.cascade:
            self.cascade.calibration.operating_points = []


class TrainingSource(msgspec.Struct):
    name: str
    posts: int
    labelled: int


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = ""
    network: NetworkConfig = msgspec.field(name="shape")
    transformer: TransformerConfig | None
    decisions: dict[Kind, DecisionConfig]
    sources: list[TrainingSource]
    #: The version that training started from, if any.
    parent: str | None = None
    #: SHA-256 of each other file that the detector reads.
    files: dict[str, str] = {}


class _Header(msgspec.Struct):
    format: int


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_FILE
    content = _read_bytes(path)
    try:
        if (found := msgspec.json.decode(content, type=_Header).format) not in (1, FORMAT):
            raise ModelError(
                f"{path} has format {found}, and this adrwatch reads formats 1 to {FORMAT}."
                " Upgrade adrwatch."
            )
        manifest = msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path} is not a valid manifest: {error}") from error
    if set(manifest.decisions) != set(KINDS):
        raise ModelError(
            f"{path} must have `decisions` for both tweets and reviews,"
            f" got {sorted(manifest.decisions)}."
        )
    return manifest


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read the model file {path}: {error.strerror}.") from error


def read_verified_file(directory: Path, name: str, manifest: Manifest) -> bytes:
    content = _read_bytes(directory / name)
    if sha256(content).hexdigest() != manifest.files.get(name):
        raise ModelError(
            f"{directory / name} is corrupt: its checksum differs from the manifest's."
        )
    return content
