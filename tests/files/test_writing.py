import pytest

import qlearn as ql
from qlearn.files import figures


def draw(path):
    with figures.drawing(path) as ax:
        ax.plot([1, 2])


def writer(kind, problem):
    if kind == "run":
        return ql.train(problem, steps=500).save
    if kind == "page":
        return ql.explain(problem, steps=5).save
    if kind == "study":
        return ql.sweep(problem, [ql.QLearning()], seeds=3, steps=50, workers=1).save
    return draw if kind == "figure" else lambda path: ql.record(problem, steps=50, out=path)


@pytest.mark.parametrize(
    "name",
    [
        *("run.npz", "run.csv", "run.json", "page.html", "figure.png", "figure.pdf"),
        *("study.csv", "study.parquet", "log.csv", "log.parquet"),
    ],
)
def test_a_full_disk_is_reported_and_leaves_the_old_file(cliff, tmp_path, full_disk, name):
    path = tmp_path / name
    write = writer(path.stem, cliff)
    write(path)
    old = path.read_bytes()
    with pytest.raises(ql.QlearnError, match=f"Cannot write .*{name}"), full_disk(len(old) // 2):
        write(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [old]
