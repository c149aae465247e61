"""The `adrwatch` command. Commands import heavy modules lazily, so that --help is quick."""

import errno
import gc
import os
import sys
from collections.abc import Callable

import typer

from adrwatch.cli.alerts import show_alerts
from adrwatch.cli.collect import collect_posts
from adrwatch.cli.dead_letters import dead_letters_app
from adrwatch.cli.demo import run_demo
from adrwatch.cli.doctor import run_doctor
from adrwatch.cli.evaluate import evaluate_model
from adrwatch.cli.export import print_posts
from adrwatch.cli.forget import forget_posts
from adrwatch.cli.import_fda import import_fda_products
from adrwatch.cli.ingest import ingest_files
from adrwatch.cli.migrate import migrate_schema
from adrwatch.cli.report import print_report
from adrwatch.cli.reproduce import reproduce_experiments
from adrwatch.cli.rescore import rescore_database
from adrwatch.cli.run import run_service
from adrwatch.cli.score import score_files
from adrwatch.cli.signals import assess_signal, print_signals
from adrwatch.cli.train import run_training
from adrwatch.core.errors import UserError
from adrwatch.core.logs import report_failure
from adrwatch_models.errors import DataError, ModelError

app = typer.Typer(
    help="Watch social posts and drug reviews for adverse drug reactions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so posts
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": run_demo,
    "run": run_service,
    "collect": collect_posts,
    "ingest": ingest_files,
    "score": score_files,
    "rescore": rescore_database,
    "export": print_posts,
    "signals": print_signals,
    "assess": assess_signal,
    "report": print_report,
    "alerts": show_alerts,
    "forget": forget_posts,
    "doctor": run_doctor,
    "migrate": migrate_schema,
    "train": run_training,
    "evaluate": evaluate_model,
    "reproduce": reproduce_experiments,
    "import-fda": import_fda_products,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)
app.add_typer(dead_letters_app)


def _run_command() -> None:
    try:
        try:
            app(prog_name="adrwatch")
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        # Otherwise the interpreter would flush the buffer again at exit, and print the error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:
            sys.exit(1)
        target = error.filename or "the output"
        raise UserError(f"Cannot write {target}: {error.strerror}. It is incomplete.") from None


def main() -> None:
    gc.set_threshold(50_000)  # imports create many objects and little garbage
    try:
        _run_command()
    except (UserError, ModelError, DataError) as error:
        report_failure(error)
        sys.exit(error.exit_code if isinstance(error, UserError) else 2)
    finally:
        if "torch" not in sys.modules:  # its native modules would report frozen objects as leaks
            gc.freeze()  # the collections at exit would otherwise traverse every imported module
