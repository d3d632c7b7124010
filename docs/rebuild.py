"""Remakes docs/pages by running the lessons' code, and docs/images from those pages."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent


def run_lessons() -> None:
    with contextlib.chdir(DOCS / "pages"):
        for lesson in sorted(DOCS.glob("lesson-*.md")):
            blocks = re.findall(r"^```python\n(.*?)^```", lesson.read_text("utf-8"), re.M | re.S)
            exec("\n".join(blocks), {})


def take_screenshots() -> None:
    with sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("QLEARN_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        tab = browser.new_page(viewport={"width": 1280, "height": 900}, locale="en")

        tab.goto((DOCS / "pages/cliff.html").as_uri() + "#450.3")
        tab.wait_for_selector(".chart path")
        tab.screenshot(path=DOCS / "images/explain.png", full_page=True)

        tab.goto((DOCS / "pages/coins.html").as_uri() + "#30")
        tab.wait_for_selector(".panel")
        for _ in range(70):  # until both go left, and only Q-learning is taken in
            targets = [float(x.get_attribute("value")) for x in tab.locator("data.target").all()]
            if tab.locator(".outline-used").count() == 2 and targets[0] > 0 > targets[1]:
                break
            tab.keyboard.press("Shift+ArrowRight")
        tab.add_style_tag(content=".picture, .update { display: none }")
        tab.locator(".panels").screenshot(path=DOCS / "images/six-estimates.png")


if __name__ == "__main__":
    run_lessons()
    take_screenshots()
