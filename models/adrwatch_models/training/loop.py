"""The training loop that all networks share, and the work directory that lets it resume."""

import os
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from adrwatch_models.training.examples import Example

_WARM_UP = 0.06


@dataclass
class FitConfig:
    """The data, loss and schedule of one training stage."""

    name: str
    epochs: int
    learning_rate: float
    #: Groups the indices of examples, given their lengths.
    batches: Callable[[Sequence[int]], Iterable[list[int]]]
    #: Returns an epoch's examples, which must depend only on the generator's state.
    examples: Callable[[random.Random], Sequence[Example]]
    loss: Callable[[Sequence[Example]], Tensor]
    weight_decay: float = 0.01
    #: Scales the learning rate of the parameters under the attribute `encoder`.
    encoder_rate_factor: float = 1.0


def fit_network(network: nn.Module, fit_config: FitConfig, checkpoints: Path, seed: int) -> None:
    """Train in place. Save a checkpoint after each epoch, and resume from an existing one."""
    trained = {name: each for name, each in network.named_parameters() if each.requires_grad}
    groups = [
        {"params": [each for name, each in trained.items() if name.startswith("encoder.") is flag]}
        for flag in (False, True)
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=fit_config.weight_decay, fused=True)
    checkpoint = checkpoints / f"{fit_config.name.replace(' ', '-')}.pt"
    completed_epochs = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        network.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        completed_epochs = saved["epochs"]
    network.train()
    for epoch in range(completed_epochs, fit_config.epochs):
        generator = random.Random(f"{seed} {fit_config.name} {epoch}")
        torch.manual_seed(generator.getrandbits(32))
        batches = _build_batches(fit_config, generator)
        title = f"{fit_config.name}, epoch {epoch + 1} of {fit_config.epochs}"
        for step, batch in enumerate(track_progress(batches, title)):
            progress = (epoch + (step + 0.5) / len(batches)) / fit_config.epochs
            schedule = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            head_group, encoder_group = optimizer.param_groups
            head_group["lr"] = fit_config.learning_rate * schedule
            encoder_group["lr"] = head_group["lr"] * fit_config.encoder_rate_factor
            torch.autograd.backward(fit_config.loss(batch))
            nn.utils.clip_grad_norm_(trained.values(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
        state = {"weights": trained, "optimizer": optimizer.state_dict(), "epochs": epoch + 1}
        save_atomically(state, checkpoint)
    network.eval()


def _build_batches(fit_config: FitConfig, generator: random.Random) -> list[list[Example]]:
    examples = fit_config.examples(generator)
    shuffled = generator.sample(examples, len(examples))
    lengths = [len(example.tokens) + 1 for example in shuffled]
    batches = [[shuffled[index] for index in group] for group in fit_config.batches(lengths)]
    generator.shuffle(batches)
    return batches


def prepare_work_directory(work_directory: Path) -> None:
    work_directory.mkdir(parents=True, exist_ok=True)
    (work_directory / ".gitignore").write_text("*\n")  # its files derive from private posts


def compute_digest(content: object) -> str:
    return sha256(msgspec.msgpack.encode(content)).hexdigest()[:12]


def get_run_directory(work_directory: Path, examples: Sequence[Example], *settings: object) -> Path:
    """Return a directory unique to this data and these settings, so no other run is resumed."""
    data: list[object] = [
        (each.kind, each.tokens, each.rating, each.outputs.tobytes(), each.tags.tobytes())
        for each in examples
    ] + [(each.spans, each.drugs) for each in examples]
    return work_directory / f"run-{compute_digest([repr(settings), data])}"


def save_atomically(content: object, path: Path) -> None:
    """Write `path` so that an interruption leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(f".{os.getpid()}.partial")
    torch.save(content, partial_path)
    partial_path.replace(path)


def load_or_compute(path: Path, compute: Callable[[], Tensor]) -> Tensor:
    if not path.exists():
        save_atomically(compute(), path)
    saved: Tensor = torch.load(path)
    return saved


def track_progress[T](items: Collection[T], title: str) -> Iterator[T]:
    """Report progress on standard error: a live bar on a terminal, one line per task in a log."""
    yield from track(items, title, console=Console(stderr=True))
