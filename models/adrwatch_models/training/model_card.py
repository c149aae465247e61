"""Writes a model directory's README from its manifest."""

from pathlib import Path

from adrwatch_models.manifest import Manifest

_INTRODUCTION = """\
# adrwatch model {version}

A multi-GRU for social posts and a CNN-LSTM for reviews. Each scores a post, tags its reactions,
and predicts the term, suspect drug and seriousness of each. They rank English posts for a person
to read: a flag is a lead, not a case or a cause. Drug names are masked in the networks' input.
"""


def write_card(manifest: Manifest, directory: Path) -> None:
    lines = [_INTRODUCTION.format(version=manifest.version)]
    if manifest.parent:
        lines.append(f"Training continued from model {manifest.parent}, whose terms also apply.\n")
    if manifest.transformer:
        lines.append(f"The `--accurate` network is a fine-tuned `{manifest.transformer.base}`.\n")
    lines += ["## Training data\n", "| file | posts | labelled |", "|---|---|---|"]
    lines += [f"| {each.name} | {each.posts:,} | {each.labelled:,} |" for each in manifest.sources]
    if (directory / "SOURCES.md").exists():
        lines.append("\n[SOURCES.md](SOURCES.md) gives the credit and terms of each.")
    lines += [
        "\n## Thresholds\n",
        "Measured on the dev posts that determined them, so expect slightly less on new posts.\n",
        "| posts | mode | operating point | threshold | precision | recall |",
        "|---|---|---|---|---|---|",
    ]
    for kind, decisions in manifest.decisions.items():
        calibrations = {"default": decisions.adr}
        if decisions.cascade:
            calibrations["accurate"] = decisions.cascade.calibration
        lines += [
            f"| {kind}s | {mode} | {point.name} | {point.threshold:.2f}"
            f" | {point.precision:.2f} | {point.recall:.2f} |"
            for mode, calibration in calibrations.items()
            for point in calibration.operating_points
        ]
    (directory / "README.md").write_text("\n".join(lines) + "\n", "utf-8")
