"""Whether `fit`'s intervals hold the truth, on logs simulated from known models.

Usage: python benchmarks/intervals.py [LOGS FOR EACH CASE]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from simulated_logs import CASES, trial
from timing import print_header, print_row


def main(logs="300"):
    worse = "Worse than the log", "And than its usual actions"
    print_header("Log", "Value covered", "Gain covered", *worse, "Gain won")
    for name, case in CASES.items():
        print_row(name, *(f"{share:.0%}" for share in trial(case, int(logs))))


if __name__ == "__main__":
    main(*sys.argv[1:])
