"""The `list` verb."""

from qlearn import catalog
from qlearn.cli import options as opt
from qlearn.cli import output


def list_problems(json: opt.Json = False) -> None:
    """Show the built-in problems."""
    described = {name: description for name, (_, description) in catalog.BUILT_IN.items()}
    if json:
        output.show_json({"problems": described})
        return
    for name, description in described.items():
        print(f"{name:20}{description}")
    print(
        "\nAlso: any Gymnasium id with discrete actions (Taxi-v4, FrozenLake-v1, CartPole-v1),"
        "\na grid map, a model table, or FILE.py:NAME."
    )
