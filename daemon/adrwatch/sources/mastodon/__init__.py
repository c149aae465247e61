"""Public timelines and hashtags from one Mastodon server."""

from adrwatch.config.sources import MastodonSettings
from adrwatch.sources.live.recent_posts import RecentPostCache
from adrwatch.sources.live.supervisor import Supervisor
from adrwatch.sources.mastodon.stream import MastodonFeed
from adrwatch.sources.registry import SourceContext


def build(settings: MastodonSettings, context: SourceContext) -> Supervisor:
    return Supervisor(MastodonFeed(settings, RecentPostCache(context.settings.watchlist)))
