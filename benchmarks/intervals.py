"""Whether `fit`'s intervals hold the truth, on logs simulated from known models.

Usage: python benchmarks/intervals.py [LOGS FOR EACH CASE]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from simulated_logs import CASES, trial


def main(logs="300"):
    print(
        "| Log | Value covered | Gain covered | Worse than the log | Share of the possible gain |"
    )
    print("| --- | --- | --- | --- | --- |")
    for name, case in CASES.items():
        result = trial(case, int(logs))
        print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in result) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
