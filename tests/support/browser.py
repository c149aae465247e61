"""The system's Chromium, driven by Playwright, with background networking disabled."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.system import skip_missing

OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def launch_chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        skip_missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE_ARGUMENTS)
