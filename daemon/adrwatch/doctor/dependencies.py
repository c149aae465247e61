"""Imports the libraries that adrwatch loads on demand, so that a broken one fails early."""

from collections.abc import Iterator
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import NamedTuple

from adrwatch.config.settings import Settings
from adrwatch.config.sources import X_SOURCE
from adrwatch.doctor.result import CheckResult
from adrwatch_models.extras import describe_import_failure


class Feature(NamedTuple):
    name: str
    required: bool  # whether the settings use the feature
    imports: tuple[str, ...]  # "module" or "module:attribute"
    extra: str | None = None


def check_dependencies(settings: Settings) -> Iterator[CheckResult]:
    """A failed import is `fail` if the settings use its feature, and otherwise `warn`."""
    usable: list[str] = []
    absent: list[str] = []
    for feature in _list_features(settings):
        if feature.extra and not feature.required and not _is_installed(feature):
            absent.append(feature.extra)
            continue
        try:
            for name in feature.imports:
                resolve_name(name)
        except Exception as error:  # an import can raise any exception type
            failure = describe_import_failure(error, feature.extra)
            yield CheckResult(
                "fail" if feature.required else "warn",
                f"Cannot import the libraries for {feature.name}: {failure}",
            )
        else:
            usable.append(feature.name)
    if usable:
        yield CheckResult("ok", f"Imported the libraries for {', '.join(usable)}.")
    if absent:
        yield CheckResult("ok", f"Extras not installed and not required: {', '.join(absent)}.")


def _list_features(settings: Settings) -> list[Feature]:
    # transformers imports its submodules on attribute access, so the module name is not enough.
    transformers = ("transformers:AutoModel", "transformers:BertModel", "tokenizers")
    training = ("sklearn.linear_model", "matplotlib.figure", *transformers)
    x_source = settings.sources.get(X_SOURCE)
    return [
        Feature("detection", True, ("torch", "py3langid")),
        Feature("Kafka", bool(settings.broker), ("faust", "aiokafka", "kafka")),
        Feature("PostgreSQL", settings.db.startswith("postgres"), ("psycopg",)),
        Feature("X", bool(x_source and x_source.enabled), ("tweepy.asynchronous",)),
        Feature("Parquet", False, ("pyarrow.parquet",), "parquet"),
        Feature("`accurate`", settings.accurate, transformers, "accurate"),
        Feature("`train`", False, training, "train"),
    ]


def _is_installed(feature: Feature) -> bool:
    packages = (name.replace(":", ".").partition(".")[0] for name in feature.imports)
    return all(map(find_spec, packages))
