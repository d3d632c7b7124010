import subprocess
import sys

import numba
import pytest
from numba.core.caching import CacheImpl

from qlearn.engine.caching import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def twice(number):
    return 2 * number


def afresh(number):
    """As a new process would: the result, and whether the code came from the cache."""
    compiled = cached()(twice)
    return compiled(number), bool(compiled.stats.cache_hits)


def test_a_full_disk_does_not_leave_another_types_code_in_the_index(folder, full_disk):
    afresh(1)
    next(folder.rglob("*.nbi")).unlink()  # the code for integers stays, as after an upgrade
    with full_disk(3000):  # room for an index, and not for code
        assert afresh(0.25) == (0.5, False)
    assert [afresh(0.25), afresh(0.25)] == [(0.5, False), (0.5, True)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_that_was_cut_short_is_made_again(folder, pattern):
    afresh(1)
    path = next(folder.rglob(pattern))
    path.write_bytes(path.read_bytes()[:40])
    assert [afresh(1), afresh(1)] == [(2, False), (2, True)]


def test_code_runs_where_no_folder_is_writable(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert [afresh(1), afresh(1)] == [(2, False), (2, False)]


def test_processes_that_compile_at_once_keep_each_others_code(tmp_path):
    (tmp_path / "job.py").write_text(
        "import sys, numpy as np\n"
        "from qlearn.engine.caching import cached\n"
        "half = cached()(lambda number: number / 2)\n"
        "print(flush=True), sys.stdin.read()\n"
        "print(sum(half(np.dtype(x).type(3)) for x in sys.argv[1]), len(half.stats.cache_hits))\n"
    )

    def together(*type_codes):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs = [
            subprocess.Popen([sys.executable, tmp_path / "job.py", codes], **pipes)
            for codes in type_codes
        ]
        for job in jobs:
            job.stdout.readline()
        for job in jobs:
            job.stdin.close()
            job.stdin = None
        return [job.communicate()[0].strip() for job in jobs]

    assert together("bhif", "BHId") == ["6.0 0"] * 2
    assert together("bhifBHId") == ["12.0 8"]
