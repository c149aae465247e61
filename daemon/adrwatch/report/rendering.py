"""Encodes a report as JSON, or as one HTML file that loads nothing and runs no script."""

from typing import Literal

import jinja2
import msgspec

from adrwatch.report.schema import Report
from adrwatch.signals.formatting import LISTED_LABELS, format_interval

ReportFormat = Literal["html", "json"]

CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("adrwatch.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"integer": "{:,}".format, "listed": LISTED_LABELS.get}


def render_report(report: Report, format: ReportFormat) -> bytes:
    if format == "json":
        return msgspec.json.encode(report) + b"\n"
    template = _templates.get_template("report.html")
    return template.render(
        report=report, format_interval=format_interval, policy=CONTENT_SECURITY_POLICY
    ).encode()
