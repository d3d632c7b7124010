"""Writes subscriptions.csv: a SIMULATED log of a year of monthly retention decisions.

No real customers are in it. Each month a subscriber is left alone, sent an email or given a
discount. Light users cancel most, and discounts keep them; heavy users would have stayed anyway.
The simulated staff mostly do nothing, and hand out discounts without regard to use.
"""

import csv
import datetime
from pathlib import Path

import numpy as np

PRICES = {"basic": 10.0, "premium": 25.0}
OFFERS = ["none", "email", "discount"]
HABIT = [0.55, 0.2, 0.25]
USUAL_HOURS = [2.0, 9.0, 24.0]  # of light, regular and heavy users
CANCELLING = [[0.32, 0.28, 0.08], [0.08, 0.04, 0.06], [0.02, 0.025, 0.02]]  # by use and offer
DRIFT = [[0.7, 0.25, 0.05], [0.15, 0.7, 0.15], [0.03, 0.17, 0.8]]


def history(customer, rng):
    plan, use = rng.choice(list(PRICES), p=[0.6, 0.4]), rng.choice(3)
    for month in range(rng.integers(1, 7), 13):
        hours = round(USUAL_HOURS[use] * rng.uniform(0.6, 1.4), 1)
        offer = rng.choice(3, p=HABIT)
        profit = PRICES[plan] * (0.7 if OFFERS[offer] == "discount" else 1) - 0.2 * (offer == 1)
        cancelled = rng.random() < CANCELLING[use][offer]
        day = datetime.date(2024, month, 1)
        yield (
            f"C{customer:04}",
            day,
            plan,
            hours,
            OFFERS[offer],
            f"{profit:.2f}",
            ["no", "yes"][int(cancelled)],
        )
        if cancelled:
            return
        use = rng.choice(3, p=DRIFT[use])


def main():
    rng = np.random.default_rng(0)
    rows = [row for customer in range(1500) for row in history(customer, rng)]
    with Path(__file__).with_name("subscriptions.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["customer", "month", "plan", "hours", "offer", "profit", "cancelled"])
        writer.writerows(sorted(rows, key=lambda row: row[1], reverse=True))  # newest first


if __name__ == "__main__":
    main()
