"""Whether `fit`'s intervals hold the truth, on logs simulated from known models.

Usage: python benchmarks/intervals.py [LOGS FOR EACH CASE]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from simulated_logs import CASES, trial
from timing import judge, print_header, print_row


def main(logs="300"):
    worse = "Worse than the log", "And than its usual actions"
    print_header("Log", "Value covered", "Gain covered", *worse, "Gain won")
    results = [trial(case, int(logs)) for case in CASES.values()]
    for name, shares in zip(CASES, results, strict=True):
        print_row(name, *(f"{share:.0%}" for share in shares))
    covered, _, worse, than_both, _ = map(list, zip(*results, strict=True))
    judge("`fit`'s interval holds the truth, by kind of log", covered, least=0.9, form="{:.0%}")
    judge("Its policy is worse than the log", worse, most=0.1, form="{:.0%}")
    judge("And than the log's usual actions", than_both, most=0.1, form="{:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
