"""Makes docs/report.png, the picture in the README. Needs a build, Playwright and Chromium."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
FIT = "fit examples/data/commute-synthetic.csv -y minutes --method gd,momentum --lr 0.01 --tol 0.01"
SLIDER_POSITION = "420"
WIDTH = 1200


def photograph(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"),
            args=["--enable-unsafe-swiftshader", "--disable-background-networking"],
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        page.goto(report.as_uri())
        page.fill("#slider", SLIDER_POSITION)
        page.locator("#slider").blur()
        expect(page.locator(".plot:not([data-drawn])")).to_have_count(0, timeout=60_000)
        page.wait_for_timeout(3000)  # the surface follows the slider at its own pace
        foot = page.evaluate("document.querySelector('section').getBoundingClientRect().bottom")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": foot + 20})


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.html"
        subprocess.run(["build/thalweg", *FIT.split(), "--report", report], cwd=ROOT, check=True)
        photograph(report, ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
