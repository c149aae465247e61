"""Extracts the case details of a flagged post by applying the rules in `detail_rules`.

One pass finds the trigger words. A rule then reads a bounded window around each trigger, so the
time is linear in the length of the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from string import ascii_lowercase

from adrwatch_models.components.detail_rules import (
    CONCOMITANT_MASK,
    DECIMAL_POINT,
    NUMBER_WORDS,
    REACTION_MASK,
    RULES,
    SUSPECT_MASK,
    UNITS,
    Rule,
)
from adrwatch_models.verdict import Detail, DetailName, Drug, Reaction

_WINDOW_LENGTH = 40
_OPENING_LENGTH = 500
# The rules for the outcome `fatal` read the words of these reactions.
_UNMASKED_TERMS = ("death", "completed suicide")
_MAX_AGE_YEARS = 110
_DECIMAL_POINT_PATTERN = re.compile(r"\.(?=\d)")
_LETTERS_ONLY = bytes(code if chr(code) in ascii_lowercase else ord(" ") for code in range(256))


class _CompiledRule:
    def __init__(self, rule: Rule, priority: int) -> None:
        self.rule = rule
        self.priority = priority
        self.match_after = re.compile(rule.after).match
        self._search_before = rule.before and re.compile(rf"(?<![\w'.])(?:{rule.before})\Z").search
        self._search_veto = rule.veto and re.compile(rf"\b(?:{rule.veto})\Z").search
        self._search_post_veto = rule.post_veto and re.compile(rule.post_veto).search

    def build_detail(self, text: str, start: int, after: re.Match[str]) -> Detail | None:
        """Return the detail for the trigger at `start`, or None if its left context differs."""
        groups = {"number": "1", "unit": text[start : after.start()], **after.groupdict()}
        if self._search_before:
            if not (before := self._search_before(text, max(0, start - _WINDOW_LENGTH), start)):
                return None
            start = before.start()
            groups |= before.groupdict()
        if self._search_veto and self._search_veto(text, max(0, start - _WINDOW_LENGTH), start):
            return None
        if self._search_post_veto and self._search_post_veto(text, 0, _OPENING_LENGTH):
            return None
        if "fraction" in groups:
            groups |= {"number": f"{groups['integer']}.{groups['fraction']}", "unit": "mg"}
        value = self.rule.value or _format_quantity(
            self.rule.name, groups["number"], groups["unit"]
        )
        # A pattern can end inside a word or after a space; the span ends with a whole word.
        end = after.end() - after.group().endswith(" ")
        while text[end : end + 1].isalnum():
            end += 1
        return Detail(value, start, end) if value else None


def extract_details(
    text: str, drugs: Sequence[Drug] = (), reactions: Sequence[Reaction] = ()
) -> dict[DetailName, Detail]:
    """Return the details that `text` states, with their character ranges.

    `drugs`, with their roles, and `reactions` are the verdict's. Without them, a phrase that
    depends on one ("stopped Zoloft") is missed, and a concomitant drug's dose can be selected.
    """
    masked = _mask_text(text, drugs, reactions)
    candidates = [
        (compiled.priority, start, compiled, after)
        for rules, start, end in _find_triggers(masked)
        for compiled in rules
        if (after := compiled.match_after(masked, end, end + 2 * _WINDOW_LENGTH))
    ]
    details: dict[DetailName, Detail] = {}
    for _, start, compiled, after in sorted(candidates):
        name = compiled.rule.name
        if name not in details and (detail := compiled.build_detail(masked, start, after)):
            details[name] = detail
    return details


def _mask_text(text: str, drugs: Sequence[Drug], reactions: Sequence[Reaction]) -> str:
    """Return `text` as lower-case ASCII of the same length, with drugs and reactions masked."""
    masked = bytearray(text.replace("’", "'").replace("\xa0", " "), "ascii", "replace").lower()
    for each in reactions:
        if each.term not in _UNMASKED_TERMS:
            masked[each.start : each.end] = REACTION_MASK.encode() * (each.end - each.start)
    # Suspects are masked last, because the ingredients of a combination share one range.
    for role, mask in (("concomitant", CONCOMITANT_MASK), ("suspect", SUSPECT_MASK)):
        for drug in drugs:
            if drug.role == role and drug.start is not None and drug.end is not None:
                masked[drug.start : drug.end] = mask.encode() * (drug.end - drug.start)
    return masked.decode()


def _find_triggers(text: str) -> Iterator[tuple[list[_CompiledRule], int, int]]:
    """Yield the rules, start and end of each trigger in `text`, in no particular order."""
    rules_by_trigger = _compile_rules()
    letters = f" {text} ".encode().translate(_LETTERS_ONLY)
    for trigger in rules_by_trigger.keys() & letters.split():
        delimited, start = b" %b " % trigger, -1
        while (start := letters.find(delimited, start + 1)) >= 0:
            yield rules_by_trigger[trigger], start, start + len(trigger)
    for match in _DECIMAL_POINT_PATTERN.finditer(text):
        yield rules_by_trigger[DECIMAL_POINT.encode()], *match.span()


@cache
def _compile_rules() -> dict[bytes, list[_CompiledRule]]:
    rules_by_trigger = defaultdict(list)
    for priority, rule in enumerate(RULES):
        compiled = _CompiledRule(rule, priority)
        for trigger in rule.triggers.split():
            rules_by_trigger[trigger.encode()].append(compiled)
    return dict(rules_by_trigger)


def _format_quantity(name: DetailName, number: str, unit: str) -> int | str | None:
    """Return the normalized value of an age, dose or onset; None if it is out of range."""
    amount = NUMBER_WORDS.get(number) or float(re.sub(r",(?=\d{3})", "", number).replace(",", "."))
    if name == "age_years":
        return int(amount) if 1 <= amount <= _MAX_AGE_YEARS else None
    plural = "s" if name == "onset" and amount != 1 else ""
    return f"{amount:.10g} {UNITS[unit]}{plural}" if amount else None
