"""The time and memory of every job in jobs.py, as its input grows. Memory is read on Linux only.

Usage: python benchmarks/verbs.py [PART OF A JOB'S NAME ...]     (about 10 minutes)
"""

import contextlib
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

from timing import print_header, print_row


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def measured(call, is_command):
    """Its seconds, and the memory that it adds; for a command, its process's whole memory."""
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts afresh
    before, began = megabytes("VmRSS"), time.perf_counter()
    result = call()
    seconds = time.perf_counter() - began
    return seconds, result / 1024 if is_command else megabytes("VmHWM") - before


def duration(seconds):
    return (
        f"{seconds:.{int(seconds < 10)}f} s"
        if seconds >= 0.995
        else f"{float(f'{1000 * seconds:.2g}'):g} ms"
    )


def measure(name, is_command):
    """In a process of its own, so that the first call pays for imports and for loading code."""
    import jobs

    set_up, (small, *larger) = (jobs.COMMANDS if is_command else jobs.PYTHON)[name]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        call = set_up(small)
        first, second = (measured(call, is_command)[0] for _ in range(2))
        results = [measured(set_up(size), is_command) for size in larger]
    cells = [
        f"{size:,}: {duration(seconds)}, {memory:,.0f} MB"
        for size, (seconds, memory) in zip(larger, results, strict=True)
    ]
    growth = f"{results[1][0] / results[0][0]:.1f}×" if results else ""
    print_row(name, f"{small:,}: {duration(first)}, {duration(second)}", *cells or ["", ""], growth)


def main(wanted):
    import jobs

    for title, named in (("Python", jobs.PYTHON), ("`qlearn …`", jobs.COMMANDS)):
        print_header(title, "Small: first call, second", "Large", "Ten times that", "Time grows")
        for name in named:
            if not wanted or any(part in name for part in wanted):
                arguments = name, named is jobs.COMMANDS
                child = multiprocessing.get_context("spawn").Process(target=measure, args=arguments)
                child.start()
                child.join()


if __name__ == "__main__":
    main(sys.argv[1:])
