"""`adrwatch collect`."""

from adrwatch.cli import options
from adrwatch.core.errors import UsageError
lazy from adrwatch.app.collector import run_collector
lazy from adrwatch.app.lifecycle import exit_on_signal


def collect_posts(
    source: options.SourceNames = None,
    config: options.Config = None,
    db: options.Db = None,
    broker: options.Broker = None,
    http: options.Http = None,
    watchlist: options.Watchlist = None,
) -> None:
    """Run sources without a detector, and send their posts to Kafka.

    Run one collector for each source, and give it the workers' database: it stores its cursors and
    gaps there. It loads no model, and serves only /metrics, /healthz and /readyz.
    """

    exit_on_signal()
    settings = options.configure_command(
        config, db=db, broker=broker, http=http, watchlist=watchlist
    )
    if not settings.broker:
        raise UsageError("`collect` requires Kafka: give --broker, or use `adrwatch run --source`.")
    if not (sources := options.build_selected_sources(settings, source)):
        raise UsageError("No source to collect: give --source, or enable one in adrwatch.toml.")

    run_collector(settings, sources)
