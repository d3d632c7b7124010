"""A file as people really save it gives the same result as a clean one."""

import csv
import datetime
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import simulated_logs

import qlearn as ql

_rng = np.random.default_rng(0)
LOG = simulated_logs.simulate(simulated_logs.random_world(_rng, states=4), _rng, 60)
LOG |= {
    "reward": (LOG["reward"] * 1000).round(2),
    "action": np.array(["007", "NA", "né, no"])[LOG["action"]],
}
HEADER, ROWS = (
    list(LOG),
    [list(row) for row in zip(*(c.tolist() for c in LOG.values()), strict=True)],
)


def outcome(source, **options):
    fit = ql.fit(source, gamma=0.9, **options)
    return fit.rows, fit.value, fit.interval, [fit.policy.act(state) for state in range(4)]


def text(header=HEADER, rows=ROWS, cell=lambda name, value: value, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows([header, *([*map(cell, HEADER, row)] for row in rows)])
    return stream.getvalue()


def only(column, change):
    return lambda name, value: change(value) if name == column else value


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "plain": text(lineterminator="\n").encode(),
    "tabs": text(delimiter="\t").encode(),
    "semicolons and decimal commas": text(delimiter=";", cell=only("reward", european)).encode(),
    "money": text(cell=only("reward", "${:,.2f}".format)).encode(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t").encode("utf-16"),
    "windows": text().encode("cp1252"),
    "old mac": text(lineterminator="\r").encode(),
    "all quoted": text(quoting=csv.QUOTE_ALL).encode(),
    "other headers": text(
        [" Episode", "STATE", "Action ", "Reward", "Next State", "Done"]
    ).encode(),
    "other order": text(HEADER[::-1], [row[::-1] for row in ROWS]).encode(),
    "title": ('Export of "state, action"\n\nsep=,\n' + text()).encode(),
    "empty rows": text().replace("\r\n", "\r\n\r\n , ,,,,\r\n", 9).encode() + b"\n\n",
    "padding": text(cell=lambda name, value: f" {value}  ").encode(),
    "trailing separators": text(lineterminator=",\n").encode(),
    "3.0 for 3": text(
        cell=lambda name, value: (
            float(value) if name in ("state", "episode", "terminated") else value
        )
    ).encode(),
    "yes and no": text(cell=only("terminated", lambda ended: "YES" if ended else "no")).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_files(form, tmp_path):
    (tmp_path / "log.csv").write_bytes(SAVED[form])
    assert outcome(tmp_path / "log.csv") == outcome(LOG)


def test_other_formats_and_frames(tmp_path):
    frame, expected = pl.DataFrame(LOG), outcome(LOG)
    frame.write_parquet(tmp_path / "log.parquet")
    frame.write_excel(tmp_path / "log.xlsx", position="B4")
    (tmp_path / "log.jsonl").write_text(
        "\n".join(map(json.dumps, frame.to_dicts())), encoding="utf-16"
    )
    frame[:100].write_csv(tmp_path / "first.csv")
    several = [tmp_path / "first.csv", frame[100:].select(HEADER[::-1])]
    for source in (*tmp_path.glob("log.*"), frame, frame.lazy(), pd.DataFrame(LOG), several):
        assert outcome(source) == expected


@pytest.mark.parametrize(
    "layout", ["{0}", "{1:%Y-%m-%dT%H:%M}Z", "{1:%d/%m/%Y %H:%M}", "{1:%m/%d/%Y %I:%M %p}"]
)
def test_newest_first(layout, tmp_path):
    times = [
        layout.format(n, datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=5 * n))
        for n in range(len(ROWS))
    ]
    without_next = pl.DataFrame(LOG).drop("next_state")
    without_next.with_columns(time=pl.Series(times)).reverse().write_csv(tmp_path / "log.csv")
    assert outcome(tmp_path / "log.csv") == outcome(without_next)
    for frame in (without_next, pl.DataFrame(LOG)):
        with pytest.raises(ql.QlearnError, match="add a time column"):
            outcome(frame.reverse())


def with_cell(column, value):
    rows = [list(row) for row in ROWS]
    rows[300][HEADER.index(column)] = value
    return text(rows=rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cell("reward", "n/a"), "row 302, column 'reward': 'n/a' is not a number"),
        (with_cell("reward", ""), "row 302, column 'reward': the cell is empty"),
        (with_cell("reward", "inf"), "row 302, column 'reward': inf is not a finite"),
        (with_cell("reward", "1,5"), "row 302, column 'reward': '1,5' uses another decimal mark"),
        (with_cell("state", " "), "row 302, column 'state': the cell is empty"),
        (
            with_cell("terminated", "maybe"),
            "row 302, column 'terminated': 'maybe' is not true or false",
        ),
        (
            "title\n\n" + with_cell("action", "").replace("\r\n", "\n\n", 3),
            "row 307, column 'action'",
        ),
        (text() + "1,1,a,1,5,1,0\n", "more cells than the header"),
        (text() + "Total\n", "the cell is empty"),
        (text(cell=only("reward", lambda _: "1,250"), delimiter=";"), "could be 1250 or 1.25"),
        (text().replace("reward", "rewards"), "no column 'reward'. Did you mean 'rewards'"),
        (text().replace("episode", "reward"), "more than one column"),
        (text(rows=[]), "no rows"),
        ("", "is empty"),
        ("\0\1\2", "not a table"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_missing_or_ambiguous_is_named(content, message, tmp_path):
    (tmp_path / "log.csv").write_text(content, encoding="utf-8", newline="")
    with pytest.raises(ql.QlearnError, match=message):
        outcome(tmp_path / "log.csv")


def test_the_decimal_mark_can_be_given(tmp_path):
    (tmp_path / "log.csv").write_text("state;action;reward;next_state;done\na;b;1,250;;1")
    assert [ql.fit(tmp_path / "log.csv", gamma=1, decimal=mark).value for mark in ",."] == [
        1.25,
        1250,
    ]


def test_dates_that_could_go_either_way_are_refused():
    log = {
        "episode": [1, 1],
        "time": ["01/02/2024", "02/01/2024"],
        "state": [0, 0],
        "action": [0, 0],
        "reward": [1, 2],
        "done": [0, 0],
    }
    with pytest.raises(ql.QlearnError, match="day or the month first"):
        ql.fit(log, gamma=0.5)


def fitted(tmp_path, content, **options):
    (tmp_path / "log.csv").write_text(content)
    return ql.fit(tmp_path / "log.csv", gamma=0.5, **options)


@pytest.mark.parametrize(
    "times",
    [
        "28/01/24 04/02/24 11/02/24",
        "2023-12 2024-01 2024-10",
        "9:00 10:00 10:05",
        "12/30/23 1/2/24 1/13/24",
    ],
)
def test_short_forms_of_time_are_put_in_order(times, tmp_path):
    first, second, third = times.split()
    rows = f"1,{third},c,x,4,1\n1,{first},a,x,0,0\n1,{second},b,x,0,0"
    assert fitted(tmp_path, "episode,time,state,action,reward,done\n" + rows).value == 1


@pytest.mark.parametrize(
    "labels",
    [["1,000", "1", "2,500"], ["1E5", "2E3", "7"], ["1.1", "1.10", "2"], ["1,2", "3,0", "3"]],
)
def test_labels_that_only_look_like_numbers_stay_as_typed(labels, tmp_path):
    rows = "".join(f'"{label}","{label}",1,,1\n' for label in labels)
    policy = fitted(tmp_path, "state,action,reward,next_state,done\n" + rows).policy
    assert [policy.act(label) for label in labels] == labels


def test_episodes_007_and_7_are_two(tmp_path):
    assert (
        fitted(tmp_path, "episode,state,action,reward,done\n7,a,x,1,0\n007,b,x,2,0").episodes == 2
    )


def test_loose_quotes_and_spare_columns(tmp_path):
    content = (
        'state,action,reward,"next\nstate",done,note,,\na, "x, y",1,,1,12" pipe,,\nb,z,3,,1,,,\n'
    )
    fit = fitted(tmp_path, content)
    assert (fit.rows, fit.policy.act("a")) == (2, "x, y")
    with pytest.raises(ql.QlearnError, match="row 2: a quote is opened and never closed"):
        fitted(tmp_path, content.replace('12" pipe', '"oops'))


def test_what_pandas_holds():
    frame = pd.DataFrame(LOG)
    extras = frame.assign(
        day=pd.to_datetime([datetime.date(2020, 1, 1)] * len(frame)), size=pd.cut(frame.reward, 3)
    )
    assert outcome(extras) == outcome(frame.to_dict()) == outcome(LOG)
    with pytest.raises(ql.QlearnError, match="row 2, column 'state': the cell is empty"):
        ql.fit(LOG, gamma=0.9).policy.act(pd.DataFrame({"state": [1, None, 3]}))


def test_named_episodes_are_taken_in_the_order_of_their_names():
    rng = np.random.default_rng(0)
    numbers = rng.permutation(300)
    log = {"state": [0] * 300, "action": rng.integers(2, size=300), "reward": rng.random(300)}
    log["terminated"] = [True] * 300
    numbered, named = (
        ql.fit(log | {"episode": episodes}, gamma=0.9)
        for episodes in (numbers, [f"C{number:03}" for number in numbers])
    )
    assert (named.value, named.interval) == (numbered.value, numbered.interval)


@pytest.mark.parametrize("late", ["7", "007", "+7", "-7", "7.5", "7x", "3000000000"])
def test_a_late_cell_among_many_whole_numbers_keeps_its_meaning(tmp_path, late):
    cells = [*map(str, range(300)), late]
    rows = [f"{cell},go,1,,true" for cell in cells * 2]
    (path := tmp_path / "log.csv").write_text(
        "\n".join(["state,action,reward,next_state,terminated", *rows])
    )
    assert sorted(map(str, ql.fit(path, gamma=0.9).policy.table.states)) == sorted(set(cells))
