import contextlib
import functools
import resource

import pytest

import qlearn as ql


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the tests so marked")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: too slow for every run; see --exhaustive")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


@pytest.fixture(scope="session")
def load():
    """`ql.load`, remembered: problems do not change."""
    return functools.cache(ql.load)


@pytest.fixture
def cliff(load):
    return load("cliff")


@pytest.fixture
def full_disk():
    """A context in which no file can grow past so many bytes."""

    @contextlib.contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
