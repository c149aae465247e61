"""Suppresses copies, repeats of a pair, and the pairs of `alerts.mutes`.

The filter runs just before sending, so only an alert that is sent can mute another.
"""

from datetime import datetime, timedelta
from hashlib import blake2b

from adrwatch.alerts.filters import build_matcher
from adrwatch.config.alerts import PostRule
from adrwatch.config.settings import Settings
from adrwatch.store.outbox import OutboxEntry
from adrwatch_models.lexicon import Lexicon

COPY_MUTE_PERIOD = timedelta(days=1)


class MuteFilter:
    def __init__(self, settings: Settings, channel: str, lexicon: Lexicon) -> None:
        self._channel = channel
        self._rules = settings.alerts.rules
        self._mutes = [
            (mute, build_matcher(mute, lexicon))
            for mute in settings.alerts.mutes
            if not mute.channels or channel in mute.channels
        ]
        self._matchers = {name: build_matcher(rule, lexicon) for name, rule in self._rules.items()}

    def list_subjects(self, entry: OutboxEntry) -> list[bytes]:
        """Return every key of `muted` that `admit_entry` may look up for `entry`."""
        subjects = [self._hash_subject(entry, entry.post.text_hash)] if entry.post else []
        if self._get_mute_period(entry):
            subjects += (self._hash_subject(entry, pair) for pair in self._list_pairs(entry))
        return subjects

    def admit_entry(self, entry: OutboxEntry, muted: dict[bytes, datetime], now: datetime) -> bool:
        """Return whether `entry` has an unmuted pair. If so, add its subjects to `muted`."""
        mutes = [
            matcher
            for mute, matcher in self._mutes
            if now < mute.until and (not mute.rules or entry.rule in mute.rules)
        ]
        new_subjects = [
            subject
            for pair in self._list_pairs(entry)
            if not any(matcher.matches_pair(*pair) for matcher in mutes)
            if (subject := self._hash_subject(entry, pair)) not in muted
        ]
        if not new_subjects:
            return False
        if entry.post:
            text_subject = self._hash_subject(entry, entry.post.text_hash)
            if text_subject in muted:
                return False
            muted[text_subject] = now + COPY_MUTE_PERIOD
        if period := self._get_mute_period(entry):
            muted.update(dict.fromkeys(new_subjects, now + period))
        return True

    def _list_pairs(self, entry: OutboxEntry) -> list[tuple[str | None, str | None]]:
        """Return the pairs that match the rule, or all of them if a review left none."""
        if entry.pair:
            return [(entry.pair["drug"], entry.pair["reaction"])]
        assert entry.post
        findings, matcher = entry.post.findings, self._matchers.get(entry.rule)
        matching = [each for each in findings if matcher and matcher.matches_finding(each)]
        return [(finding.drug, finding.term) for finding in matching or findings]

    def _get_mute_period(self, entry: OutboxEntry) -> timedelta:
        rule = self._rules.get(entry.rule)
        return timedelta(hours=rule.mute_hours if isinstance(rule, PostRule) else 0)

    def _hash_subject(self, entry: OutboxEntry, subject: object) -> bytes:
        return blake2b(
            ascii((self._channel, entry.rule, subject)).encode(), digest_size=16
        ).digest()
