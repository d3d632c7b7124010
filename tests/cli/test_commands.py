import io
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import qlearn as ql


def test_the_main_job(qlearn):
    assert "the policy is optimal" in qlearn("train Taxi-v4 --out taxi.npz")
    assert int(qlearn("act taxi.npz 328")) in ql.solve(ql.load("Taxi-v4")).optimal_actions(328)
    assert qlearn("evaluate Taxi-v4 taxi.npz --json")["value"] == pytest.approx(6.327, abs=1e-3)


def test_options_are_the_python_keywords(qlearn, cliff):
    found = qlearn(
        "train cliff --agent sarsa --double --alpha 0.5 --epsilon Decay(1,0.1,steps=99) --steps "
        "1e3 --seed 2 --gamma 0.9 --json"
    )
    agent = ql.Sarsa(double=True, alpha=0.5, epsilon=ql.Decay(1, 0.1, steps=99))
    run = ql.train(cliff.replace(gamma=0.9), agent, steps=1000, seed=2)
    assert (found["q"], found["value"], found["optimal_value"]) == (
        run.q.tolist(),
        run.value,
        run.optimal_value,
    )


def test_resuming_and_warm_starts(qlearn):
    qlearn("train cliff --steps 300 --out run.npz")
    assert qlearn("train cliff --resume run.npz --steps 900 --json") == qlearn(
        "train cliff --steps 900 --json"
    )
    qlearn("solve cliff --out best.npz")
    assert qlearn("train cliff --initial best.npz --epsilon 0 --episodes 1 --json")["returns"] == [
        -7
    ]


def test_states_are_typed_as_people_would(qlearn):
    qlearn("solve grid-4x3 --horizon 9 --out grid.npz")
    assert {qlearn(f"act grid.npz {state}") for state in ("3,3", "3 3", "(3,3)")} == {"east\n"}
    assert qlearn("act grid.npz 3,2 --steps-left 1") == "north\n"
    assert qlearn("act grid.npz -9 --default west") == "west\n"
    assert "cliff" in qlearn("list")


def test_a_users_file(qlearn):
    Path("shop.py").write_text(
        "import qlearn as ql\n"
        "def make(pay=1):\n"
        "    return ql.MDP.from_function(0, 2, lambda s, a: [(1, 0, a / pay, True)], gamma=1)\n"
        "def idle(state): return 0\n"
    )
    assert qlearn("solve shop.py:make -o pay=0.25 --out p.npz --json")["value"] == 4
    assert qlearn("evaluate shop.py:make p.npz --baseline shop.py:idle --json")["gain"] == 1
    message = qlearn("solve shop.py:make -o pay=0", status=2)
    assert "shop.py, line 3: ZeroDivisionError" in message
    assert "a / pay" in message


def test_a_log_to_actions_for_new_cases(qlearn):
    columns = "episode=customer time=month state=plan,hours action=offer"
    columns += " reward=profit terminated=cancelled"
    mapping = " ".join(f"--columns {pair}" for pair in columns.split())
    found = qlearn(
        f"fit EXAMPLES/subscriptions.csv --gamma 0.95 {mapping} --bins hours=4,14 --out p.npz "
        "--json"
    )
    assert found["policy"]["basic,[-inf, 4)"] == "discount"
    assert found["logged_value"] < found["interval"][0] < found["value"]
    Path("cases.csv").write_text("Name;Hours;Plan\n=x;1,5;basic\n\n007;30;premium\n")
    assert (
        qlearn("act p.npz cases.csv")
        == 'Name,Hours,Plan,action\n\'=x,"1,5",basic,discount\n007,30,premium,none\n'
    )
    assert "overwrite" in qlearn("act p.npz cases.csv --out cases.csv", status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere", "not a built-in"),
        ("train cliff --alpha 7", "alpha must be"),
        ("train cliff --alpha __import__('os')", "Cannot read"),
        ("train cliff --agent sarssa", "Did you mean 'sarsa'"),
        ("train cliff --out missing/p.npz", "no folder"),
        (f"train cliff --out {'p' * 300}.npz", "name too long"),
        ("solve gambler -o goal=1e6", "The limit is"),
        ("solve Blackjack-v1", "only be sampled"),
        ("act missing.npz 1", "Cannot read missing.npz"),
        ("fit EXAMPLES/machine.csv --gamma 0.9", "no column 'terminated'"),
    ],
)
def test_bad_input_gets_one_message(qlearn, line, message):
    (said,) = qlearn(line, status=2).splitlines()
    assert message in said


def test_output_in_an_ascii_locale(qlearn, monkeypatch):
    Path("cases.csv").write_text("name,state\nZoë,A2\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    qlearn("solve cliff --out p.npz")
    qlearn("act p.npz cases.csv")
    assert rb"\u2192" in written.getvalue()
    assert written.getvalue().decode().endswith("name,state,action\nZoë,A2,right\n")


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "qlearn", "--help"],
        capture_output=True,
        text=True,
    )
    assert "train" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_gets_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "qlearn", "list"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    (said,) = result.stderr.splitlines()
    assert (result.returncode, "No space left" in said) == (2, True)


def test_a_terminal_shows_progress_and_ctrl_c_saves_the_run(tmp_path):
    ours, terminal = pty.openpty()
    command = [sys.executable, "-m", "qlearn", "train", "inventory", "--steps", "1e13"]
    with subprocess.Popen(
        command, stderr=terminal, cwd=tmp_path, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while b" steps" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    assert ql.Policy.load(tmp_path / "interrupted.npz").act(0) > 0


def test_features_from_the_command_line(qlearn):
    trained = qlearn(
        "train mountain-car --features Fourier(1)+bins --steps 3000 --out a.npz --json"
    )
    assert len(trained["weights"]) == 3 * (4 + 100)
    policy = ql.Policy.load("a.npz")
    assert dict(policy.weights) == trained["weights"]
    assert qlearn("act a.npz -0.5 0.01 --json")["action"] == policy.act((-0.5, 0.01))
    assert "Cannot read" in qlearn("train mountain-car --features exit(1)", status=2)
    assert "score -2" in qlearn("play mountain-car a.npz --steps 2")


def test_a_policy_that_needs_code_gets_it_from_the_problem(qlearn):
    found = qlearn(
        "search short-corridor --method Reinforce(episodes=8) --rounds 50 --out c.npz --json"
    )
    assert qlearn("evaluate short-corridor c.npz --json")["value"] == found["value"]
    assert "holds no code" in qlearn("act c.npz 0", status=2)
    assert qlearn("act c.npz 0 --problem short-corridor").strip() in ("left", "right")


def test_record_then_fit(qlearn):
    qlearn("record chain-walk --steps 2000 --max-steps 10 --out log.csv")
    assert qlearn("fit log.csv --gamma 0.9 --features bins --out fit.npz --json")["converged"]
    assert qlearn("evaluate chain-walk fit.npz --json")["value"] == pytest.approx(8.6)


def test_a_game_against_a_rival(qlearn):
    Path("rival.py").write_text("def copy(state):\n    return state[0]\n")
    run = qlearn("train prisoners-dilemma --rival rival.py:copy --stable 5000 --out run.npz --json")
    assert (run["cycle"], run["payoffs"]) == ([["cooperate", "cooperate"]], [3, 3])
    assert run["deviations"][0]["gain"] == pytest.approx(2 - 0.95 * 3)
    assert qlearn("act run-0.npz cooperate cooperate").strip() == "cooperate"


def test_a_target_of_ones_own(qlearn):
    Path("rule.py").write_text(
        "def most(pick, read, chances, share):\n    return share * read.max()\n"
    )
    own = qlearn("train cliff --target rule.py:most --parameter share=1.0 --steps 500 --json")
    assert own["q"] == qlearn("train cliff --agent q-learning --steps 500 --json")["q"]
