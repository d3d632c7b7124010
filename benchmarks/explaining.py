"""The size of a page, and how long it takes to make, to open and to step. Needs Chromium."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import judge, print_header, print_row, take_turns

import qlearn as ql

SETTINGS = {"alpha": 0.5, "epsilon": 0.1}
CASES = [("cliff", 500), ("cliff-4x12", 500), ("cliff", 50_000), ("Taxi-v4", 2000)]

# From a key press until the frame that shows it is painted, begun at the start of a frame.
DELAYS = """async (keys) => {
  const delays = [];
  for (const key of keys) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await new Promise((resolve) => setTimeout(resolve));
    delays.push(performance.now() - began);
  }
  return delays;
}"""


def measure(browser, path, name, episodes):
    problem, agents = ql.load(name), (ql.QLearning(**SETTINGS), ql.Sarsa(**SETTINGS))
    making = take_turns({name: lambda: ql.explain(problem, *agents, episodes=episodes).save(path)})
    tab = browser.new_page(viewport={"width": 1280, "height": 900})
    began = time.perf_counter()
    tab.goto(f"{path.as_uri()}#{episodes // 2}")
    tab.wait_for_selector(".chart path")
    opening = time.perf_counter() - began
    steps = tab.evaluate(DELAYS, ["ArrowRight"] * 200)
    leaps = tab.evaluate(DELAYS, ["End", "Home"] * 10)
    tab.close()
    print_row(
        f"{name}, {episodes:,} episodes",
        f"{path.stat().st_size / 1e6:.2f} MB",
        f"{making[name]:.2f} s",
        f"{opening:.2f} s",
        f"{statistics.median(steps):.0f} ms",
        f"{max(steps):.0f} ms",
        f"{statistics.median(leaps):.0f} ms",
    )
    if (name, episodes) == CASES[0]:
        size = path.stat().st_size / 1e6
        judge("The page of two 500-episode runs on the cliff", size, most=2, form="{:.2f} MB")
        judge("Its slowest step", max(steps), most=100, form="{:.0f} ms")


if __name__ == "__main__":
    print_header(
        "Q-learning and Sarsa", "Size", "Making", "Opening", "A step", "Slowest", "End to end"
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which(os.environ.get("QLEARN_CHROMIUM", "chromium")),
            args=["--disable-background-networking"],
        )
        for case in CASES:
            measure(chromium, Path(folder) / "page.html", *case)
