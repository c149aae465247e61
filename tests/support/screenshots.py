"""Retakes the screenshots in docs/images from a fresh demo: `make screenshots`."""

import tempfile
from pathlib import Path

from support.browser import launch_chromium
from support.processes import CommandRunner
from support.system import wait_until

IMAGES = Path(__file__).parents[2] / "docs" / "images"
PAGES = {"queue": "/", "drug": "/drugs/semaglutide?reaction=vivid+dreams"}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        adrwatch = CommandRunner(Path(directory))
        adrwatch.env["LOGNAME"] = "demo"
        demo = adrwatch.start("demo")
        try:
            wait_until(lambda: "The demo is running" in demo.log.read_text(), "the demo's banner")
            page = browser.new_page(
                viewport={"width": 1360, "height": 800}, device_scale_factor=1.5
            )
            for name, path in PAGES.items():
                page.goto(demo.url + path)
                page.wait_for_selector("#total:not(:empty), .assessment", timeout=120_000)
                page.screenshot(path=IMAGES / f"{name}.png")
        finally:
            demo.kill()
