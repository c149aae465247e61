"""Builds X queries from drug names, and synchronizes the stream rules with them."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tweepy import StreamRule

from adrwatch.config.sources import XSettings
from adrwatch.sources.live.failures import FatalSourceError
from adrwatch.sources.x.api import XClient
from adrwatch_models.lexicon.files import LexiconEntry, read_entries, read_entry_directory
from adrwatch_models.verdict import INGREDIENT_SEPARATOR

log = logging.getLogger(__name__)

# X charges per post, so exclude those that the detector skips or that duplicate another.
FILTERS = "lang:en -is:retweet"
# Required in addition to a name that is also an ordinary word.
CONTEXT = '(mg OR dose OR pill OR pills OR meds OR prescribed OR "side effect" OR "side effects")'


def list_watched_names(watchlist: Path | None) -> list[str]:
    """Return the names in `watchlist` and their lexicon synonyms, or else all lexicon names."""
    entries = lexicon = read_entry_directory("drugs")
    if watchlist:
        entries = list(read_entries(watchlist))
        watched = {name.lstrip("?") for entry in entries for name in _list_names(entry)}
        synonyms = [
            e for e in lexicon if any(name.lstrip("?") in watched for name in _list_names(e))
        ]
        products = [_list_ingredients(entry) for entry in (*entries, *synonyms)]
        entries += [e for e in lexicon if any(drug <= _list_ingredients(e) for drug in products)]
    names = {name for entry in entries for name in _list_names(entry)}
    return sorted(name for name in names if f"?{name}" not in names)


def _list_names(entry: LexiconEntry) -> list[str]:
    return [entry.head, *entry.names]


def _list_ingredients(entry: LexiconEntry) -> set[str]:
    return {part.strip("? ") for part in entry.head.split(INGREDIENT_SEPARATOR)}


def build_queries(names: Sequence[str], length: int) -> list[str]:
    """Queries of at most `length` characters that together match every name."""
    plain = [_quote_term(name) for name in names if not name.startswith("?")]
    ambiguous = [_quote_term(name) for name in names if name.startswith("?")]
    return [
        *_pack_terms(plain, FILTERS, length),
        *_pack_terms(ambiguous, f"{CONTEXT} {FILTERS}", length),
    ]


def _quote_term(name: str) -> str:
    """Quote whatever X could parse as an operator. A combination needs all its ingredients."""
    ingredients = name.split(INGREDIENT_SEPARATOR)
    parts = [" ".join(re.sub(r'[?"\\]', " ", part).split()) for part in ingredients]
    terms = [
        part if part.isalpha() and part not in ("and", "or") else f'"{part}"' for part in parts
    ]
    return terms[0] if len(terms) == 1 else f"({' '.join(terms)})"


def _pack_terms(terms: list[str], conditions: str, length: int) -> Iterator[str]:
    max_group_length = length - len(f"() {conditions}")
    group = ""
    for term in dict.fromkeys(terms):
        if len(term) > max_group_length:
            log.warning("x: a watchlist name is too long for a query, and is left out: %.40s", term)
        elif not group:
            group = term
        elif len(longer := f"{group} OR {term}") <= max_group_length:
            group = longer
        else:
            yield f"({group}) {conditions}"
            group = term
    if group:
        yield f"({group}) {conditions}"


async def sync_rules(api: XClient, names: Sequence[str], settings: XSettings) -> None:
    """Add missing rules and delete stale ones, changing only those tagged `rule_tag`."""
    expected = build_queries(names, settings.rule_length)
    if not expected:
        raise FatalSourceError("the watchlist names no drug. Add one")
    rules = (await api.get_rules()).get("data") or []
    ids_by_value = {
        rule["value"]: rule["id"] for rule in rules if rule.get("tag") == settings.rule_tag
    }
    present = {rule["value"] for rule in rules}
    missing = [StreamRule(value, settings.rule_tag) for value in expected if value not in present]
    stale = [ids_by_value[value] for value in ids_by_value.keys() - set(expected)]
    if (rule_count := len(rules) - len(stale) + len(missing)) > settings.max_rules:
        raise FatalSourceError(
            f"the app would hold {rule_count} rules, and `max_rules` is {settings.max_rules}. "
            "Shorten the watchlist"
        )
    # Add before deleting if `max_rules` allows, so that every name is always matched.
    if stale and len(rules) + len(missing) > settings.max_rules:
        await api.delete_rules(stale)
        stale = []
    if missing:
        errors = (await api.add_rules(missing)).get("errors", ())
        if titles := {str(error.get("title")) for error in errors} - {"DuplicateRule"}:
            raise FatalSourceError(
                f"X rejected a rule ({', '.join(sorted(titles))}). "
                "Check the watchlist, `max_rules` and `rule_length`"
            )
        log.info("x: %d rules now watch %d names", len(expected), len(names))
    if stale:
        await api.delete_rules(stale)
