"""Logging, to standard error."""

import json
import logging
import math
import sys
import traceback
from datetime import UTC, datetime
from typing import Any


class _RateLimitFilter(logging.Filter):
    """Limits each aiokafka log call site to one record per 30 s."""

    def __init__(self) -> None:
        super().__init__()
        self._last_logged: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("aiokafka"):
            line = record.pathname, record.lineno
            if record.created - self._last_logged.get(line, -math.inf) < 30:
                return False
            self._last_logged[line] = record.created
        return True


class _RedactingFormatter(logging.Formatter):
    """Formats an exception's traceback and type, but not its message, which could quote a post."""

    def formatException(self, info: Any) -> str:
        error_type, error, trace = info
        frames = "".join(traceback.format_tb(trace))
        cause = f": {error.strerror}" if isinstance(error, OSError) else ""
        return f"{frames}{getattr(error_type, '__name__', '')}{cause}"


class _JsonFormatter(_RedactingFormatter):
    """Writes one JSON object per line. `event` is the message template, for grouping."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "event": str(record.msg),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def report_failure(error: Exception) -> None:
    """Report a fatal `error`: as a log record if logs are JSON, otherwise on standard error."""
    if any(isinstance(handler.formatter, _JsonFormatter) for handler in logging.root.handlers):
        logging.getLogger("adrwatch").critical("%s", error)
    else:
        print(f"adrwatch: {error}", file=sys.stderr)


def configure_logging(level: str, log_format: str = "text") -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_RateLimitFilter())
    text_formatter = _RedactingFormatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonFormatter() if log_format == "json" else text_formatter)
    logging.captureWarnings(True)
    sys.excepthook = lambda *info: logging.critical("Unhandled exception.", exc_info=info)
    # Libraries stay at warnings even under `debug`, where they would print whole messages.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("adrwatch").setLevel(level.upper())
    logging.getLogger("kafka").setLevel(logging.CRITICAL)  # its errors are also raised
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # likewise, and they can quote a row
