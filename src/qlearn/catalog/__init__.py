"""The built-in problems. Each is a map in maps/, or a function that uses what users have too."""

import functools
import importlib
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qlearn.problems.problem import Problem

# name: (where it is, what it is). Named as text, so that listing them imports nothing.
BUILT_IN = {
    "cliff": ("cliff.grid", "A 4×6 grid whose short way runs along a cliff"),
    "cliff-4x12": ("cliff-4x12.grid", "Sutton and Barto's cliff walking"),
    "windy-grid": ("windy-grid.grid", "A 7×10 grid with an upward wind"),
    "grid-4x3": ("grid-4x3.grid", "A slippery grid with a good exit and a bad one"),
    "dyna-maze": ("dyna-maze.grid", "A 6×9 maze that pays only at the goal"),
    "maximisation-bias": ("bias:noisy_losses", "Ten noisy ways to lose tempt Q-learning"),
    "six-coins": ("bias:six_coins", "Six fair bets, of which the luckiest looks good"),
    "gambler": ("gambler:gambler", "Stake on an unfair coin to reach 100"),
    "car-rental": ("car_rental:car_rental", "Jack moves cars between two rental sites"),
    "inventory": ("inventory:inventory", "Order stock against uncertain demand"),
    "chain-walk": ("chain_walk:chain_walk", "A slippery row of states, for least squares"),
    "baird": ("baird:baird", "Seven states on which Q-learning with features diverges"),
    "short-corridor": ("corridor:short_corridor", "Three states that look alike: chance does best"),
    "mountain-car": ("mountain_car:mountain_car", "Rock a weak car out of a valley"),
    "cart-pole": ("cart_pole:cart_pole", "Balance a pole by pushing its cart"),
    "pendulum": ("pendulum:pendulum", "Balance a pendulum with noisy pushes"),
    "pacman": ("pacman.game:pacman", "Eat the food in a maze, and keep clear of the ghosts"),
    "trucks": ("trucks:trucks", "Load parcels onto trucks that traffic may delay"),
    "nim": ("nim:nim", "Two players take sticks from piles; the last stick wins"),
    "tic-tac-toe": ("tic_tac_toe:tic_tac_toe", "Two players; three in a row wins"),
    "2048": ("game_2048:game_2048", "Slide and merge tiles"),
    "tetris": ("tetris.game:tetris", "Place falling pieces to clear lines"),
    "prisoners-dilemma": ("dilemma:prisoners_dilemma", "Two players cooperate or defect, for ever"),
    "duopoly": ("duopoly:duopoly", "Two firms set prices, and may learn to collude"),
}


def maker(name: str) -> Callable[..., "Problem"]:
    """The function that builds a built-in problem from its options."""
    place = BUILT_IN[name][0]
    if place.endswith(".grid"):
        from qlearn.problems.grid_worlds import grid_world

        text = (resources.files(__name__) / "maps" / place).read_text(encoding="utf-8")
        return functools.partial(grid_world, text, name)
    module, function = place.split(":")
    found: Callable[..., Problem] = getattr(
        importlib.import_module(f"{__name__}.{module}"), function
    )
    return found
