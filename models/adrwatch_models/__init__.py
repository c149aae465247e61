"""Detects adverse drug reactions in text: `Detector.load().detect(posts)`."""

from adrwatch_models.options import Options
from adrwatch_models.verdict import Verdict

# Importing torch takes seconds, which commands that only read verdicts must not spend.
lazy from adrwatch_models.detector import Detector

__all__ = ["Detector", "Options", "Verdict"]
