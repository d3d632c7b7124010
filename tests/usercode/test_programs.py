"""Generated programs give the same results compiled and in Python, or are not compiled."""

import programs
import pytest

from qlearn.usercode import origins, subset


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_generated_programs_agree(first):
    compiled, calls, differences = programs.survey(range(first, first + 50))
    assert differences == {}
    assert compiled >= 15
    assert calls >= 100


def differences(*lines, numpy=False, whole=False):
    """None if it is not compiled."""
    body = "".join(f"  {line}\n" for line in lines)
    source = f"def program(n, x, rng):\n{body}  return float(r){', 0.0' * 7}"
    program = programs.Program(1, source, numpy=numpy, whole=whole)
    if program.compiled is None:
        assert "line" in program.refusal
        return None
    return programs.differences_in(list(programs.run_together([program])))


@pytest.mark.parametrize(
    "lines",
    [
        ["rewards = [0] * 31", "rewards[30] = 0.5", "r = rewards[30]"],
        ["r = (BYTES - 1)[0]"],
        ["r = np.argsort(COUNTS)[1]"],
        ["r = (COUNTS[0] > 0) is True"],
        ["r = len(range(3.0))"],
        ["try:", "  r = round(0.25, 1)", "except Exception:", "  r = -1"],
        ["r = (COUNTS[0] > 0) + (COUNTS[2] > 0)"],
        ["flag = COUNTS[0] > 0 if n else 0", "r = flag + flag"],
        ["a = np.array([1 if n else 0.5, 0])", "a[0] = 0.5", "r = a[0]"],
        ["PRICES.sort()", "r = 0"],
        ["r = (PRICES // 0.1)[2]"],
        ["r = math.trunc(np.floor(3))"],
        ["r = ((PRICES > 0) ** 2 * 100 * 2)[2]"],
        ["r = INTS[:2] == (3, 1)"],
    ],
    ids=str,
)
def test_what_could_differ_is_refused_at_its_line(lines):
    assert differences(*lines) is None


@pytest.mark.parametrize(
    "lines",
    [
        ["r = x in {1, 2} or x in [0, 3] or x in INTS"],
        ["a = np.ones(4)", "a[1:] += a[:-1]", "a[1:] = a[:-1]", "r = a.sum()"],
        ["a = np.zeros(2, np.int8)", "a[0] = 100 * n", "r = a[0]"],
        ["r = 10 / ((n > 1) + (n > 2)) + (n > 0) - (n < 0)"],
        ["r = sum([0.1] * 10) + PRICES[n] + np.array([1.0, x > 0, n])[1]"],
        ["r = rng.normal(0, x if n > 1 else -1.0)"],
    ],
    ids=str,
)
def test_what_can_be_checked_as_it_runs_is_compiled(lines):
    assert differences(*lines) == {}


def test_the_comparison_sees_what_the_checks_keep_out(monkeypatch):
    monkeypatch.setattr(subset, "require_in_subset", lambda operation: None)
    monkeypatch.setattr(origins._Step, "_refuse_if", lambda *arguments: None)
    assert differences("r = (BYTES - 2)[0]")
    assert differences("r = (n > 1) + (n > 2)", numpy=True)
    assert differences("a = np.array([x, 1])", "a[0] = 0.5", "r = a[0]", whole=True)
