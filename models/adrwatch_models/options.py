"""The detector's user-configurable options."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    #: A directory written by `adrwatch train`. The default is the pretrained model.
    model: Path | None = None
    #: The minimum probability for a flag. Overrides the manifest's thresholds.
    threshold: float | None = None
    #: Rescore uncertain posts with a transformer.
    accurate: bool = False
    #: The directory or Hugging Face name of that transformer's base model.
    accurate_base: str | None = None
    #: A torch device. The default is CUDA if available, otherwise the CPU.
    device: str | None = None
    #: Torch's CPU threads, for the whole process. More workers scale better than more threads.
    threads: int = 1
    #: The user's own products, in the lexicon's format.
    watchlist: Path | None = None
    #: Flag only posts that name a product on the watchlist.
    watchlist_only: bool = False
    #: Each drug's labelled reactions: a CSV file, or a directory of SIDER files.
    labels: Path | None = None
    #: A directory of MedDRA's `.asc` files.
    meddra: Path | None = None
    #: Also keep pregnancy exposure and misuse that report no reaction.
    keep_exposures: bool = False
