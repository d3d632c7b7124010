import json

import numpy as np
import polars as pl
import pytest
import simulated_logs

import qlearn as ql


def log_of(*rows):
    names = "state", "action", "reward", "next_state", "terminated"
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def bandit(rng, **arms):
    return log_of(
        *(
            ("s", arm, pay, None, True)
            for arm, pays in arms.items()
            for pay in rng.permutation(pays)
        )
    )


@pytest.mark.parametrize("case", simulated_logs.CASES)
def test_intervals_hold_the_truth(case):
    covered, gain_covered, _, harmed, _ = simulated_logs.trial(simulated_logs.CASES[case], 80)
    assert min(covered, gain_covered) >= 0.9
    assert harmed <= 0.1


@pytest.mark.parametrize(
    "options", [{}, {"agent": ql.QLearning(), "updates": 3_000_000}], ids=["solved", "replayed"]
)
@pytest.mark.parametrize("cut", [{}, {"cut": 5, "next_state": False}], ids=["whole", "cut off"])
def test_a_rich_log_gives_the_best_policy(options, cut):
    rng = np.random.default_rng(1)
    world = simulated_logs.random_world(rng)
    fit = ql.fit(simulated_logs.simulate(world, rng, 40_000, **cut), gamma=world.gamma, **options)
    own, best = (
        world.start @ world.value(np.eye(3)[c])
        for c in ([*map(fit.policy.act, range(8))], world.best_choices())
    )
    assert own == pytest.approx(best, rel=0.01)
    assert fit.value == pytest.approx(own, rel=0.03)
    assert fit.logged_value == pytest.approx(world.start @ world.value(world.behaviour), rel=0.03)
    assert fit.gain_interval[0] > 0


def test_the_value_does_not_come_from_the_rows_that_chose():
    rng = np.random.default_rng(0)
    logs = [bandit(rng, **{f"arm {n}": rng.normal(size=12) for n in range(30)}) for _ in range(100)]
    assert np.mean([ql.fit(log, gamma=1, caution=0).value for log in logs]) == pytest.approx(
        0, abs=0.12
    )


def test_a_few_lucky_rows_do_not_win_but_many_good_ones_do():
    rng = np.random.default_rng(0)
    for seed in range(10):
        lucky = bandit(rng, usual=rng.normal(1, 1, 300), rare=[9.0] * 4)
        assert ql.fit(lucky, gamma=1, seed=seed).policy.act("s") == "usual"
        proven = bandit(rng, usual=rng.normal(1, 1, 300), rare=rng.normal(3, 1, 40))
        assert ql.fit(proven, gamma=1, seed=seed).policy.act("s") == "rare"


@pytest.mark.parametrize("options", [{}, {"agent": ql.QLearning(), "updates": 10_000}])
def test_only_logged_actions_are_recommended_and_the_unseen_is_not_free(options):
    rows = [
        ("a", "pay", -1, "b", False),
        ("a", "vanish", -1, "unseen", False),
        ("b", "leave", -5, None, True),
    ]
    fit = ql.fit(log_of(*rows * 40), gamma=0.9, **options)
    assert fit.policy.values("b") == {"leave": -5}
    assert fit.policy.act("a") == "pay"
    with pytest.raises(ql.UnknownStateError):
        fit.policy.act("unseen")
    assert "'unseen', which was never left" in " ".join(str(fit).split())


def test_a_state_that_was_never_left_widens_the_interval():
    fit = ql.fit(log_of(*[("a", "go", -1, "unseen", False)] * 30), gamma=0.9)
    assert fit.interval[0] <= -10 < -1 <= fit.interval[1] < 0


def test_a_row_that_was_cut_off_counts_as_a_reward_and_a_survival():
    """Each month pays 10 and one in 20 leaves; the export ends after two months."""
    episodes = [[True]] * 20 + [[False, True]] * 19 + [[False, False]] * 361
    rows = [
        (n, "here", "keep", 10, ended) for n, episode in enumerate(episodes) for ended in episode
    ]
    log = pl.DataFrame(rows, ["episode", "state", "action", "reward", "terminated"], orient="row")
    assert ql.fit(log, gamma=0.97).value == pytest.approx(10 / (1 - 0.97 * 0.95))


def test_a_time_limit_is_not_an_ending():
    log = log_of(*[("a", "go", 1, "a", True)] * 30)
    log["done"], log["truncated"] = log.pop("terminated"), [True] * 30
    assert ql.fit(log, gamma=0.9).value == pytest.approx(10)


def test_a_tiny_log_gives_a_policy_and_claims_nothing():
    fit = ql.fit(log_of(("a", "left", 0, None, True), ("a", "right", 1, None, True)), gamma=0.5)
    assert (fit.policy.act("a"), fit.gain) == ("right", 0)
    assert fit.interval[0] <= 0 < 1 <= fit.interval[1]


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    age, tier, offer = (
        rng.uniform(20, 70, 3000),
        rng.choice(["007", "no"], 3000),
        rng.choice(["call", "mail"], 3000),
    )
    profit = ((age >= 45) == (offer == "call")) * np.where(tier == "no", 1.0, -1.0)
    return pl.DataFrame(
        {"Id": range(3000), "Age": age, "Tier": tier, "Offer": offer, "Profit": profit}
    )


COLUMNS = {"episode": "id", "state": ["Tier", "Age"], "action": "offer", "reward": "profit"}


def test_bins_are_advised_saved_and_used_on_new_cases(customers, tmp_path):
    log = customers.with_columns(done=True)
    with pytest.raises(ql.QlearnError, match=r"occurs once.*bins=\{'Age': 5\}"):
        ql.fit(log, gamma=1, columns=COLUMNS)
    assert ql.fit(log, gamma=1, columns=COLUMNS, bins=4).policy.act(("no", 69)) == "call"
    fit = ql.fit(log, gamma=1, columns=COLUMNS, bins={"age": [45]})
    fit.save(tmp_path / "p.npz")
    policy = ql.Policy.load(tmp_path / "p.npz")
    assert [policy.act(s) for s in (("no", 45), ("no", -5), {"Tier": "007", "Age": "99"})] == [
        "call",
        "mail",
        "mail",
    ]
    cases = {"tier": ["no", "007", "7"], "age": [44.9, 30, 30], "note": "abc"[:3].split() * 3}
    assert policy.act(cases, default="?") == ["mail", "call", "?"]
    with pytest.raises(ql.UnknownStateError, match="row 3"):
        policy.act(pl.DataFrame(cases))
    fit.save(tmp_path / "p.json")
    first = json.loads((tmp_path / "p.json").read_text())[0]
    assert (first["Tier"], first["Age_from"], first["Age_below"], first["action"]) == (
        "007",
        None,
        45,
        "call",
    )


def test_labels_that_look_alike_are_pointed_out():
    log = log_of(("caf\u00e9", "Go", 1, None, True), ("cafe\u0301", "go.", 1, None, True))
    assert len(ql.fit(log, gamma=1).policy.table.states) == 1
    assert "'Go' and 'go.' look alike" in str(ql.fit(log, gamma=1))


def test_tuples_are_states():
    fit = ql.fit(
        log_of(*[((1, "x"), 0, 0, (2, "y"), False), ((2, "y"), 1, 4, None, True)] * 20), gamma=0.5
    )
    assert (fit.value, fit.policy.act((2, "y"))) == (2, 1)


def test_the_report_says_what_the_data_supports():
    rng = np.random.default_rng(0)
    report = " ".join(
        str(ql.fit(bandit(rng, usual=rng.normal(1, 1, 300), rare=[2, 1, 4]), gamma=1)).split()
    )
    for part in (
        "95% interval",
        "no clear difference",
        "'rare' in 's' (3 rows)",
        "s usual 300 303",
        "the state holds all",
    ):
        assert part in report


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_the_usual_action_is_not_kept_where_it_would_loop_for_ever(gamma):
    detour = [
        ("A", "go", 0, "B", False),
        *[("B", "wait", -1, "B", False)] * 12,
        ("B", "leave", -1, None, True),
    ]
    for seed in range(4):
        fit = ql.fit(log_of(*[("A", "go", 1, None, True)] * 99, *detour), gamma=gamma, seed=seed)
        assert fit.policy.act("B") == "leave"


def test_a_loop_that_pays_is_kept():
    rows = [*[("A", "stay", 1, "A", False)] * 40, ("A", "quit", 3, None, True)]
    assert ql.fit(log_of(*rows), gamma=0.9).policy.act("A") == "stay"


def test_intervals_allow_for_rare_endings():
    world = simulated_logs.World(
        np.array([[[0.995, 0.005]] * 2]),
        np.array([[1.0, 0.9]]),
        0,
        np.array([[0.5, 0.5]]),
        np.ones(1),
        0.995,
    )
    assert simulated_logs.trial(simulated_logs.Case(lambda rng: world, 100, cut=5), 100)[0] >= 0.9


def test_shuffled_episodes_are_refused_and_ties_stay_with_the_usual_action():
    rng = np.random.default_rng(0)
    log = pl.DataFrame(simulated_logs.simulate(simulated_logs.random_world(rng), rng, 50))
    with pytest.raises(ql.QlearnError, match="does not follow"):
        ql.fit(log.sample(fraction=1, shuffle=True, seed=0), gamma=0.9)
    assert ql.fit(bandit(rng, rare=[0] * 30, usual=[0] * 70), gamma=1).policy.act("s") == "usual"
