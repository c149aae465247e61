"""X's filtered stream, with rules from the watchlist."""

from adrwatch.config.sources import X_SOURCE, XSettings
from adrwatch.sources.live.supervisor import Supervisor
from adrwatch.sources.registry import SourceContext
from adrwatch.sources.x.stream import FilteredStream


def build(settings: XSettings, context: SourceContext) -> Supervisor:
    keeps_posts = X_SOURCE not in context.settings.findings_only
    return Supervisor(FilteredStream(settings, context.settings.watchlist, keeps_posts))
