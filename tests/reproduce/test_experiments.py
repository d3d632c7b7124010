import pytest
from matplotlib.figure import Figure

from qlearn import reproduce
from qlearn.reproduce.findings import Finding, report

FEWER_RUNS = {"collusion": 40, "six-coins": 500, "cliff-walking": 100, "step-sizes": 100}
FEWER_RUNS |= {"mountain-car": 4, "pendulum": 1, "pacman": 3}
SLOW = {"mountain-car-lspi", "2048", "tetris"}


@pytest.mark.parametrize("name", [name for name in reproduce.EXPERIMENTS if name not in SLOW])
def test_it_agrees_with_its_reference(name):
    ax = Figure().subplots()
    findings = reproduce.experiment(name, FEWER_RUNS.get(name))(ax)
    assert findings
    assert [finding for finding in findings if not finding.agrees] == []
    assert ax.has_data()
    assert ax.get_xlabel()
    assert ax.get_ylabel()


def test_a_disagreement_is_shown():
    lines = report("Title", [Finding("near", 1.05, 1, 0.1), Finding("far", 2, 1, 0.1)]).splitlines()
    assert ["differs" in line for line in lines[-2:]] == [False, True]


@pytest.mark.parametrize("name", sorted(SLOW))
def test_the_slow_ones_can_be_found(name):
    assert reproduce.experiment(name).__module__.endswith(name.replace("-", "_"))
