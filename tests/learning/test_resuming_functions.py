"""A saved run holds no code, so it goes on only with the functions that it was made with."""

import pytest

import qlearn as ql

SOURCE = """
def target(pick, read, probabilities):
    return SCALE * read.max()  # {comment}

def features(state):
    return (SCALE,)
"""


def agent_with(role, scale, comment):
    names = {"SCALE": scale}
    exec(SOURCE.format(comment=comment), names)
    if role == "target":
        return ql.Agent(target=names["target"])
    return ql.QLearning(features=ql.Features(names["features"], 1))


@pytest.mark.parametrize("role", ["target", "features"])
def test_an_edited_function_is_refused_and_an_edited_comment_is_not(load, tmp_path, role):
    problem, path = load("grid-4x3"), tmp_path / "run.npz"
    ql.train(problem, agent_with(role, 1.0, "first"), steps=100).save(path)
    same = agent_with(role, 1.0, "second")
    resumed = ql.train(problem, same, steps=200, resume=path)
    assert (resumed.q == ql.train(problem, same, steps=200).q).all()
    with pytest.raises(ql.QlearnError, match="function has changed"):
        ql.train(problem, agent_with(role, 0.5, "first"), steps=200, resume=path)
