"""Timing on a noisy machine: contenders take turns, and each keeps its median."""

import os
import statistics
import time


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


def run_sections(sections, chosen):
    for section in sections:
        if not chosen or section.__name__ in chosen:
            section()
