"""The pairs of one scope and roll-up, with their assessments and the posts that they count."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from adrwatch.core.errors import UsageError
from adrwatch.signals import names
from adrwatch.signals.assessment import update_trails
from adrwatch.signals.contingency import count_pair_rows, deduplicate_reports
from adrwatch.signals.evidence import PostGroup, group_seqs, load_post_groups
from adrwatch.signals.ranking import Pair, PairList, Ranking
from adrwatch.signals.rollup import Rollup, roll_up_reports
from adrwatch.store.assessments import (
    Assessment,
    AssessmentStatus,
    PairKey,
    Trails,
    append_assessment,
    are_trails_current,
)
from adrwatch.store.database import Database
from adrwatch.store.report_cache import load_reports
from adrwatch.store.reports import NO_NAME, Reports, Scope
from adrwatch_models.lexicon import Lexicon


class SignalPosts(msgspec.Struct):
    pair: Pair | None  # None if no post in the scope reports the pair
    groups: list[PostGroup]
    total: int  # equal to `pair.a`


class SignalSnapshot:
    """Raises UsageError for an invalid `scope`. `stored` is every report, if already loaded."""

    def __init__(
        self,
        database: Database,
        lexicon: Lexicon,
        scope: Scope | None = None,
        rollup: Rollup | None = None,
        stored: Reports | None = None,
    ) -> None:
        self.at = datetime.now(UTC)
        self._database, self._lexicon = database, lexicon
        self.scope, self.rollup = scope or Scope(), rollup or Rollup()
        self._stored = stored = stored or load_reports(database, Scope())
        self.size = len(stored.post)
        self.sources = stored.list_names(stored.source)
        names.validate_scope(self.scope, self.sources)
        self._reports = roll_up_reports(stored.select_scope(self.scope), lexicon, self.rollup)
        self.counted = deduplicate_reports(self._reports)
        self._ranking = Ranking(
            self.counted,
            lexicon.drug_classes.members_by_parent if self.rollup.by_class else (),
            lexicon.term_groups.members_by_parent if self.rollup.by_group else (),
        )
        self.trails: Trails = {}
        self._update_trails()

    @cached_property
    def drugs(self) -> list[str]:
        """Every stored suspect drug, regardless of the scope."""
        return self._stored.list_names(self._stored.drug)

    @cached_property
    def by_drug(self) -> dict[str, list[Pair]]:
        by_drug = defaultdict(list)
        for pair in self._ranking.select_pairs():
            by_drug[pair.drug].append(pair)
        return dict(by_drug)

    @property
    def last_day(self) -> date:
        """The day of the latest dated report, at most today; today if there is none."""
        days, today = self.counted.day[self.counted.dated], self.at.toordinal()
        return date.fromordinal(min(int(days.max()), today) if len(days) else today)

    def refresh_assessments(self) -> None:
        """Reload the trails if an entry has been appended or redacted."""
        if not are_trails_current(self._database, self.trails):
            self._update_trails()

    def select_pairs(
        self,
        drug: str | None = None,
        reaction: str | None = None,
        include_all: bool = False,
        status: AssessmentStatus | None = None,
    ) -> PairList:
        """Return the pairs with `status`; else all, or the signals that are not refuted.

        `drug` and `reaction` are as a user types them. An unknown one raises UsageError.
        """
        return self._ranking.select_pairs(
            self._select_drugs(drug) if drug else None,
            self._select_reactions(reaction) if reaction else None,
            signals_only=not (include_all or status),
            status=status,
        )

    def resolve_pair(self, drug: str, reaction: str) -> PairKey:
        """Return the key of the one pair with these names, or raise UsageError."""
        lexicon, rollup = self._lexicon, self.rollup
        drug = names.resolve_drug(lexicon, drug, self.drugs)
        key = rollup.build_key(lexicon, drug, self._resolve_reaction(reaction))
        is_term = key.reaction in lexicon.terms_by_name
        if not (key.is_group or is_term) and lexicon.get_group_terms(key.reaction):
            raise UsageError(f"{key.reaction!r} is a group, so `by_group` must be set.")
        return key

    def find_pair(self, key: PairKey) -> Pair | None:
        return next(iter(self._ranking.select_pairs([key.drug], [key.reaction])), None)

    def load_posts(self, key: PairKey, offset: int = 0, limit: int = 20) -> SignalPosts:
        """Return a page of the posts that the table of `key` counts, latest day first."""
        groups = group_seqs(
            *(each.select_pair(key.drug, key.reaction) for each in (self._reports, self.counted))
        )
        page = load_post_groups(self._database, groups[offset : offset + limit])
        return SignalPosts(self.find_pair(key), page, len(groups))

    def assess_pair(self, key: PairKey, status: AssessmentStatus, note: str, assessor: str) -> None:
        """Append an assessment. Raises UsageError if no counted post reports the pair."""
        if not (post_count := self._count_all_posts([key]).get(key)):
            raise UsageError(f"No counted post has the pair {key.drug!r}, {key.reaction!r}.")
        entry = Assessment(status, note, assessor, datetime.now(UTC), post_count)
        append_assessment(self._database, key, entry)
        self._update_trails()

    def get_report_days(self, drug: str, reactions: list[str]) -> list[NDArray[np.int32]]:
        """Return the day ordinals of the dated reports of `drug`: all, then by reaction."""
        counted = self.counted
        rows = np.flatnonzero((counted.drug == counted.get_index(drug)) & counted.dated)
        terms, days = counted.term[rows], counted.day[rows]
        return [days[terms != NO_NAME], *(days[terms == counted.get_index(r)] for r in reactions)]

    def _update_trails(self) -> None:
        signals = self._ranking.list_signal_keys()
        self.trails = update_trails(self._database, signals, self._count_all_posts)
        self._ranking.set_trails(self.trails)
        vars(self).pop("by_drug", None)

    def _count_all_posts(self, keys: Sequence[PairKey]) -> dict[PairKey, int]:
        """Count the pairs of this roll-up among `keys` over all days and sources."""
        keys = [key for key in keys if key == self.rollup.build_key(self._lexicon, *key[:2])]
        counted = self.counted
        if keys and self.scope != Scope():
            counted = deduplicate_reports(roll_up_reports(self._stored, self._lexicon, self.rollup))
        return dict(zip(keys, count_pair_rows(counted, [key[:2] for key in keys]), strict=True))

    def _select_drugs(self, name: str) -> set[str]:
        drug = names.resolve_drug(self._lexicon, name, self.drugs)
        products = names.select_products(self._lexicon, drug, self.counted.names)
        if self.rollup.by_class and not self._lexicon.get_class_members(drug):
            products.update(self._lexicon.get_drug_classes(drug))
        return products

    def _select_reactions(self, name: str) -> Sequence[str]:
        reaction = self._resolve_reaction(name)
        terms = self._lexicon.get_group_terms(reaction)
        if self.rollup.by_group:
            return [reaction] if terms else self._lexicon.get_term_groups(reaction) or [reaction]
        return terms or [reaction]

    def _resolve_reaction(self, name: str) -> str:
        stored_terms = self._stored.list_names(self._stored.term)
        return names.resolve_reaction(self._lexicon, name, stored_terms)
