"""Reading a page's record, sharing nothing with the page's own code."""

import numpy as np

import qlearn as ql

PLAIN = {"alpha": 0.5, "epsilon": 0.1}
Q, SARSA = ql.QLearning(**PLAIN), ql.Sarsa(**PLAIN)


def cells_around(track):
    """Each update, with the stored numbers before and after it."""
    cells = np.array([-np.inf if x is None else x for x in track["initial"]])
    for update in track["updates"]:
        for cell, value in update.get("missed", ()):
            cells[cell] = value
        before = cells.copy()
        for cell, value in update["writes"]:
            cells[cell] = value
        yield update, before, cells.copy()


def tables(track, cells):
    """Sides × states × actions."""
    by_side = cells.reshape(track["sides"], -1)
    if "links" in track:
        known = np.array([-np.inf if x is None else x for x in track["known"]])
        by_side = known + by_side[:, track["links"]]
    return by_side.reshape(track["sides"], len(track["states"]), -1)


def final_cells(track):
    *_, (_, _, cells) = cells_around(track)
    return cells


def final_table(track):
    return tables(track, final_cells(track)).mean(axis=0)


def ghostless_pacman():
    game = ql.load("pacman", maze="%%%%%%\n%P. .%\n%.%% %\n%   .%\n%%%%%%", features="usual")
    game.compile = False  # that would take longer than the few steps played
    return game


def slope(compile=False):
    """Real-valued states, each of which tells the next."""
    return ql.Simulator(
        lambda rng: rng.random() / 2,
        lambda x, action, rng: (x + 0.07 * (action + 1), -1.0 - x, x > 0.8),
        2,
        gamma=0.9,
        bounds=(0, 1),
        compile=compile,
    )
