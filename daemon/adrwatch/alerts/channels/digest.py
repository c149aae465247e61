"""Groups and formats alerts for chat and e-mail, highest priority first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from adrwatch.alerts.schema import Alert, FindingData

_MAX_FINDINGS = 10
_LISTED_FLAGS = {True: ["listed"], False: ["unlisted"], None: []}
_NOUNS = {"spike": "spike", "signal": "new signal", "post": "flagged post", "test": "test alert"}


def format_title(alerts: Sequence[Alert]) -> str:
    """Return counts and rule names. No part comes from a post, so it is safe in a header."""
    unique_alerts = deduplicate_alerts(alerts)
    counts = Counter[str](alert.type for alert in unique_alerts)
    parts = [
        f"{count:,} {noun}{'s' * (count > 1)}"
        for alert_type, noun in _NOUNS.items()
        if (count := counts[alert_type])
    ]
    if serious_count := sum(alert.post.serious for alert in unique_alerts if alert.post):
        parts.append(f"{serious_count:,} serious")
    return f"adrwatch: {', '.join(parts)} ({', '.join(sorted({alert.rule for alert in alerts}))})"


def deduplicate_alerts(alerts: Sequence[Alert]) -> list[Alert]:
    """Sort by priority, keeping one alert for a post that several rules matched."""
    unique = {alert.post.key if alert.post else alert.id: alert for alert in alerts}
    return sorted(unique.values(), key=_get_priority, reverse=True)


def group_alerts(alerts: Sequence[Alert]) -> list[list[Alert]]:
    """Group the posts that have the same findings."""
    groups = defaultdict(list)
    for alert in deduplicate_alerts(alerts):
        post = alert.post
        groups[frozenset(map(_format_finding, post.findings)) if post else alert.id].append(alert)
    return list(groups.values())


def format_heading(group: Sequence[Alert], escape: Callable[[str], str] = str) -> str:
    """`escape` is applied to each value that may come from a post."""
    first = group[0]
    if post := first.post:
        findings = "; ".join(
            escape(_format_finding(finding)) for finding in post.findings[:_MAX_FINDINGS]
        )
        if post.findings[_MAX_FINDINGS:]:
            findings += f"; and {len(post.findings) - _MAX_FINDINGS:,} more"
        return findings + f" ({len(group):,} posts)" * (len(group) > 1)
    if pair := first.pair:
        return f"{_NOUNS[first.type].capitalize()} in " + escape(f"{pair.drug}: {pair.reaction}")
    return "This channel works."


def format_details(alert: Alert, escape: Callable[[str], str] = str) -> str:
    if post := alert.post:
        day = str(post.day) if post.dated else "undated"
        return ", ".join([*post.marks, f"score {post.score:.2f}", escape(post.source), day])
    if pair := alert.pair:
        period = f" in {pair.days} day{'s' * (pair.days > 1)}" if pair.days else ""
        ic025 = f", IC025 {pair.ic025:.2f}" if pair.ic025 is not None else ""
        return f"{pair.count:,} posts{period} against {pair.expected:,.1f} expected{ic025}"
    return "sent manually"


def _format_finding(finding: FindingData) -> str:
    flags = ["serious"] * finding.serious + _LISTED_FLAGS[finding.listed]
    pair = f"{finding.drug or 'no suspect drug'}: {finding.term or 'no coded reaction'}"
    return f"{pair} ({', '.join(flags)})" if flags else pair


def _get_priority(alert: Alert) -> tuple[bool, bool, bool, float]:
    if post := alert.post:
        return False, post.serious, post.unlisted, post.score
    return True, True, True, -alert.pair.q if alert.pair else 0
