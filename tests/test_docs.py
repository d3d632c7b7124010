"""Every example in the docs runs and gives what it claims, every link leads somewhere, and the
reference matches the library."""

import functools
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import qlearn as ql
from qlearn.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def blocks(page):
    if page.name in ("performance.md", "contributing.md"):  # benchmarks; test_contributing.py
        return []
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)


def with_claims_checked(code):
    """A comment that is a value, as in `1 + 1  # 2`, becomes an assertion."""
    return re.sub(r'^(\S.*?)  # (["{[(].*|-?[\d.]+)$', r"assert (\1) == \2", code, flags=re.M)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    """A block that begins with a file's name in a comment is saved as that file. Any other text
    must have been printed by then."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)  # --live would wait for Ctrl-C
    names = {"__name__": "example"}
    for language, code in blocks(page):
        if file := re.match(r"(?:#|//) (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        if language == "python":
            exec(compile(with_claims_checked(code), page.name, "exec"), names)
        elif language == "sh":
            for command in re.findall(r"(?:^|bin/)qlearn (.*)", code.replace("\\\n", ""), re.M):
                with pytest.raises(SystemExit, match=r"^0$"):
                    main(shlex.split(command))
        elif not file:
            assert set(code.splitlines()) <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text(encoding="utf-8"))
    assert set(linked) == {page.name for page in PAGES[1:]}


def parameters(function):
    """`...` stands for a default that is only a marker."""
    return [
        (x.name, x.kind, ... if type(x.default) is object else x.default)
        for x in inspect.signature(function).parameters.values()
        if x.name != "self"
    ]


def test_the_reference_has_every_name_with_its_real_parameters():
    assert set(re.findall(r"`ql\.(\w+)", REFERENCE)) == set(ql.__all__)
    listed = dict(re.findall(r"^- `ql\.([\w.]+)\((.*?)\)`", REFERENCE, re.M))
    for name, written in listed.items():
        real = functools.reduce(getattr, name.split("."), ql)
        assert parameters(eval(f"lambda {written}: None")) == parameters(real), name

    for name in set(ql.__all__) - listed.keys():
        if issubclass(kind := getattr(ql, name), ql.Agent):
            assert all(f"`{keyword}`" in REFERENCE for keyword, *_ in parameters(kind)), name
        elif not issubclass(kind, Exception):  # the library makes these, and users do not
            assert re.search(rf"\ba \[?`ql\.{name}`|`ql\.{name}\.from_", REFERENCE), name


def test_the_results_have_the_attributes_that_the_reference_lists(cliff):
    solution = ql.solve(cliff)
    results = {
        "Run": ql.train(cliff, steps=10),
        "Solution": solution,
        "Evaluation": ql.evaluate(cliff, solution.policy, baseline=solution.policy),
        "Fit": ql.fit(ql.record(cliff, solution.policy, episodes=2), gamma=0.9),
    }
    tables = dict(re.findall(r"^\| `(\w+)` attribute(.*?)\n\n", REFERENCE, re.M | re.S))
    assert tables.keys() == results.keys()
    for kind, table in tables.items():
        for name in re.findall(r"`(\w+)", "".join(re.findall(r"^\|[^|]*", table, re.M))):
            assert hasattr(results[kind], name), (kind, name)
