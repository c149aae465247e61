"""`adrwatch run`."""

from adrwatch.cli import options
lazy from adrwatch.app.daemon import run_daemon
lazy from adrwatch.app.lifecycle import exit_on_signal


def run_service(
    source: options.SourceNames = None,
    config: options.Config = None,
    db: options.Db = None,
    broker: options.Broker = None,
    http: options.Http = None,
    model: options.Model = None,
    threshold: options.Threshold = None,
    accurate: options.Accurate = None,
    watchlist: options.Watchlist = None,
) -> None:
    """Run the daemon until it is interrupted.

    With a broker it is one worker of a Kafka consumer group; start more to scale out. Without one,
    its sources send posts to it through an in-process channel.
    """

    exit_on_signal()
    settings = options.configure_command(
        config,
        db=db,
        broker=broker,
        http=http,
        model=model,
        threshold=threshold,
        accurate=accurate,
        watchlist=watchlist,
    )
    sources = options.build_selected_sources(settings, source)

    run_daemon(settings, sources)
