"""`qlearn explain --live`."""

import base64
import gzip
import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from pages import SARSA, Q, final_table

import qlearn as ql
from qlearn.explaining.live.server import create_app, serve
from qlearn.explaining.live.workbench import Workbench

ORIGIN = "http://127.0.0.1:8000"


def unpack(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def page_of(python):
    names = {}
    exec(python, names)
    return names["page"]


class Session:
    def __init__(self, source, *agents, **options):
        workbench = Workbench(source, options, ql.load(source, **options), agents, episodes=20)
        self.client = TestClient(create_app(workbench), base_url=ORIGIN)
        setup = re.search(r'id="setup">([^<]*)', self.client.get("/").text)[1]
        self.editor = unpack(setup)["editor"]
        self.headers = {"x-qlearn-token": self.editor["token"], "origin": ORIGIN}

    def ask(self, changes=(), headers=()):
        body = self.editor["experiment"] | dict(changes)
        return self.client.post("/run", json=body, headers=self.headers | dict(headers))


@pytest.fixture(scope="module")
def session():
    return Session("cliff", Q, SARSA)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("cliff", {}),
        ("grid-4x3", {}),
        ("windy-grid", {}),
        (str(Path(__file__).parents[2] / "examples/warehouse.grid"), {}),
        ("FrozenLake-v1", {"is_slippery": False}),
    ],
)
def test_the_python_reproduces_the_run(source, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = ql.Sarsa(alpha=0.5, epsilon=ql.Decay(0.5, 0.123456789, steps=300))
    answer = Session(source, agent, **options).ask({"seed": 5}).json()
    record = unpack(answer["record"])
    assert json.loads(json.dumps(page_of(answer["python"]).record)) == record
    run = ql.train(ql.load(source, **options), agent, episodes=20, seed=5)
    assert (final_table(record["tracks"][0]) == run.q).all()


def grid(*rows):
    return {"grid": {"rows": list(rows), "move": -1, "slip": 0}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"episodes": 10**9}, "episodes"),
        ({"gamma": "0.5"}, "gamma"),
        ({"source": "model.py:problem"}, "source"),
        ({"agents": []}, "agents"),
        (grid("S" + "." * 16), "at most 16"),
        (grid("SG", "x = goal 1"), "no kind of cell"),
        (grid("..G"), "no start"),
        (grid("S#G"), "A1"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(session, changes, cause):
    response = session.ask(changes)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"x-qlearn-token": ""}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 400),
        ({"content-length": "9000"}, 413),
    ],
)
def test_only_its_own_page_may_ask(session, headers, status):
    response = session.ask(headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_the_token_is_kept_from_other_sites(session):
    assert session.client.get("/", headers={"host": "other.example"}).status_code == 400
    assert "frame-ancestors 'none'" in session.client.get("/").headers["content-security-policy"]
    assert session.editor["token"] != Session("cliff", Q).editor["token"]


def test_a_port_in_use_is_named(session):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ql.QlearnError, match=f"port {port}"):
            serve(session.client.app, port, print)


@pytest.fixture
def address():
    options = ["explain", "cliff", "--live", "--alpha", "0.5", "--epsilon", "0.1"]
    with subprocess.Popen(
        [sys.executable, "-m", "qlearn", *options], stdout=subprocess.PIPE
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline().decode())[0]
            server.send_signal(signal.SIGINT)
            assert server.wait(20) == 0
        finally:
            server.kill()


def test_a_person_edits_the_grid_and_copies_the_python(visit, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tab = visit(address, permissions=["clipboard-read", "clipboard-write"])
    assert tab.locator(".route").get_attribute("data-states") == "A1 A2 B2 C2 D2 E2 F2 F1"
    tab.get_by_label("Row 3, column 3").click()
    tab.get_by_label("Episodes").fill("300")
    tab.get_by_role("button", name="Add an agent").click()
    tab.locator("code", has_text=re.compile(r"Sarsa[\s\S]*episodes=300")).wait_for()
    assert "C3" in tab.locator(".route").first.get_attribute("data-states")

    tab.get_by_role("button", name="Copy").click()
    tab.get_by_text("Copied.").wait_for()
    copied = page_of(tab.evaluate("navigator.clipboard.readText()"))
    shown = tab.locator(".panel").last.locator(".value")
    values = shown.evaluate_all("all => all.map(x => Number(x.dataset.value))")
    assert values == final_table(copied.record["tracks"][1])[:-1].ravel().tolist()

    tab.get_by_label("Row 4, column 1").click()
    tab.get_by_text("has no start").wait_for()
    assert tab.locator(".panel").count() == 2
