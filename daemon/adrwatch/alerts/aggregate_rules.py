"""The rules on aggregate counts: spikes and new signals."""

from datetime import datetime
from functools import cache
from hashlib import blake2b

import msgspec

from adrwatch.alerts.filters import build_matcher
from adrwatch.alerts.schema import PairData
from adrwatch.alerts.spikes import find_spikes
from adrwatch.config.alerts import PostRule, SignalRule, SpikeRule
from adrwatch.config.settings import Settings
from adrwatch.core import metrics
from adrwatch.signals.assessment import count_returns
from adrwatch.signals.contingency import deduplicate_reports
from adrwatch.signals.ranking import Ranking
from adrwatch.signals.snapshot import SignalSnapshot
from adrwatch.store.assessments import Assessment, PairKey
from adrwatch.store.database import Database
from adrwatch.store.outbox import EntryType, build_outbox_rows
from adrwatch.store.report_cache import load_reports
from adrwatch.store.reports import Reports, Scope
from adrwatch.store.rule_state import get_last_seq, load_rule_state, save_rule_state
from adrwatch_models.lexicon import Lexicon


class RuleState(msgspec.Struct):
    """The state of one rule, shared by all workers."""

    seq: int  # of the last post stored at that time
    checked_at: float = 0
    known: dict[str, int] = {}  # a pair's hash, and the day it was first seen or last reported


class AggregateRules:
    """The constructor blocks. Posts stored before it form a new rule's baseline."""

    def __init__(self, settings: Settings, database: Database, lexicon: Lexicon) -> None:
        self._database, self._lexicon = database, lexicon
        self._interval = settings.alerts.check_seconds
        self._rules = [
            (name, rule, build_matcher(rule, lexicon))
            for name, rule in settings.alerts.rules.items()
            if not isinstance(rule, PostRule)
        ]
        self._first_seq = get_last_seq(database)

    def evaluate_rules(self, now: datetime) -> None:
        """Evaluate each rule that is due. Blocks, and may raise UnavailableError."""
        get_reports = cache(lambda: load_reports(self._database, Scope()))
        today = now.date().toordinal()
        for name, rule, matcher in self._rules:
            # A change of `sources` changes the counts, so it resets the rule's state.
            label = " ".join([name, rule.watch, *sorted(rule.sources)])
            saved = load_rule_state(self._database, label)
            state = msgspec.convert(saved, RuleState) if saved else RuleState(self._first_seq)
            if now.timestamp() - state.checked_at >= self._interval:
                kind: EntryType
                if isinstance(rule, SpikeRule):
                    spikes = find_spikes(get_reports(), rule, now.date())
                    kind, pairs = "spike", {_hash_pair(p.drug, p.reaction): p for p in spikes}
                    # After `window_days`, the same pair is a new spike.
                    oldest = today - rule.window_days
                    state.known = {key: day for key, day in state.known.items() if day > oldest}
                else:
                    kind, pairs = "signal", self._find_signals(get_reports(), rule, state, today)
                rows = []
                for key, pair in pairs.items():
                    if key not in state.known:
                        state.known[key] = today
                        if matcher.matches_pair(pair.drug, pair.reaction):
                            subject, data = f"{key} {today}".encode(), msgspec.to_builtins(pair)
                            rows += build_outbox_rows(
                                kind, name, rule.channels, subject, now, pair=data
                            )
                state.seq = int(get_reports().post.max(initial=state.seq))
                state.checked_at = now.timestamp()
                save_rule_state(self._database, label, saved, msgspec.to_builtins(state), rows)
            metrics.ALERT_RULE_CHECKED.labels(name).set(state.checked_at)

    def _find_signals(
        self, stored: Reports, rule: SignalRule, state: RuleState, today: int
    ) -> dict[str, PairData]:
        """Return the unrefuted signals by hash, and add to `state` those without new live posts."""
        reports = stored.select_scope(Scope(sources=rule.sources))
        if not len(reports.post):
            return {}
        scope = Scope(sources=tuple(reports.list_names(reports.source)) if rule.sources else ())
        snapshot = SignalSnapshot(self._database, self._lexicon, scope, stored=stored)
        is_new = reports.post > state.seq
        if not state.checked_at or (is_new & reports.quiet).any():
            baseline = deduplicate_reports(reports.select_rows(~is_new | reports.quiet))
            for key in Ranking(baseline).list_signal_keys():
                # A return after the first check is reported, whichever posts caused it.
                trail = [] if state.checked_at else snapshot.trails.get(key, [])
                state.known.setdefault(_hash_signal(key, trail), today)
        return {
            _hash_signal(pair.key, snapshot.trails[pair.key]): msgspec.convert(
                pair, PairData, from_attributes=True
            )
            for pair in snapshot.select_pairs()
        }


def _hash_signal(key: PairKey, trail: list[Assessment]) -> str:
    """The hash changes when a refuted signal returns, so that it is reported again."""
    return _hash_pair(key.drug, key.reaction) + "+" * count_returns(trail)


def _hash_pair(drug: str, reaction: str) -> str:
    return blake2b(ascii((drug, reaction)).encode(), digest_size=8).hexdigest()
