"""Rules that match single posts. They are applied before the post's transaction begins."""

from adrwatch.alerts.filters import FindingMatcher, build_matcher
from adrwatch.config.alerts import PostRule
from adrwatch.config.settings import Settings
from adrwatch.core.errors import UsageError
from adrwatch.store.batch import PostRows, WriteBatch
from adrwatch.store.outbox import build_outbox_rows
from adrwatch_models.lexicon import Lexicon


class PostRules:
    """The constructor raises UsageError for an invalid rule."""

    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._rules = [
            (name, rule, build_matcher(rule, lexicon))
            for name, rule in settings.alerts.rules.items()
            if isinstance(rule, PostRule)
        ]
        for name, rule, _ in self._rules:
            if rule.unlisted is not None and not settings.labels:
                raise UsageError(f"Rule `{name}`: `unlisted` needs the setting `labels`.")

    def attach_alerts(self, batch: WriteBatch) -> None:
        """Set `alerts` of each post in `batch` to the outbox rows of the rules that it matches."""
        for rows in batch.findings if self._rules else ():
            if not rows.post.quiet:
                key = rows.post.key
                rows.alerts = [
                    row
                    for name, rule, matcher in self._rules
                    if _matches_rule(rows, rule, matcher)
                    for row in build_outbox_rows(
                        "post", name, rule.channels, key, batch.at, key=key
                    )
                ]


def _matches_rule(rows: PostRows, rule: PostRule, matcher: FindingMatcher) -> bool:
    post = rows.post
    if rule.marks:
        if set(rule.marks).isdisjoint(post.marks.split()):
            return False
    elif not post.adr:  # an exposure without a reaction matches only a rule with `marks`
        return False
    return (
        post.score >= rule.min_score
        and (not rule.sources or rows.source in rule.sources)
        and any(map(matcher.matches_finding, rows.findings))
    )
