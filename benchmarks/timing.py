"""Timing on a noisy machine: contenders take turns, and each keeps its median."""

import json
import os
import statistics
import time
from pathlib import Path

VERDICTS = "QLEARN_VERDICTS"
"""Names the file in which targets.py collects them."""


def take_turns(contenders, rounds=5):
    """Median seconds by name. Each is called once first, so that none is timed while compiling."""
    seconds = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def rates_of(contenders, rounds=5):
    """Steps a second by name, from (function, steps) pairs."""
    seconds = take_turns({name: function for name, (function, _) in contenders.items()}, rounds)
    return {name: steps / seconds[name] for name, (_, steps) in contenders.items()}


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def judge(what, measured, *, least=None, most=None, form="{:.2f}×"):
    """Hold a figure against its target. Of several, the worst counts and the range shows."""
    figures = sorted(measured) if isinstance(measured, list) else [measured]
    met = (least is None or figures[0] >= least) and (most is None or figures[-1] <= most)
    bounds = [form.format(bound) for bound in (least, most) if bound is not None]
    target = " to ".join(bounds) if bounds[1:] else f"{'≥' if most is None else '≤'} {bounds[0]}"
    span = " to ".join(dict.fromkeys(form.format(figures[n]) for n in (0, -1)))
    if path := os.environ.get(VERDICTS):
        with Path(path).open("a") as file:
            print(json.dumps([what, target, span, "met" if met else "**missed**"]), file=file)


def run_sections(sections, chosen):
    for section in sections:
        if not chosen or section.__name__ in chosen:
            section()
