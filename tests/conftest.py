import functools

import pytest

import qlearn as ql


@pytest.fixture(scope="session")
def load():
    """`ql.load`, remembered: problems do not change."""
    return functools.cache(ql.load)


@pytest.fixture
def cliff(load):
    return load("cliff")
