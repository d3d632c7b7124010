"""The page in real Chromium."""

import re
from importlib import resources

import numpy as np
import pytest
from pages import PLAIN, SARSA, Q, ghostless_pacman

import qlearn as ql
from qlearn.explaining.document import texts


@pytest.fixture(scope="module")
def comparison(load):
    return ql.explain(load("cliff"), Q, SARSA, episodes=500)


def numbers(within, selector):
    script = "all => all.map(x => Number(x.getAttribute('value') ?? x.dataset.value))"
    return within.locator(selector).evaluate_all(script)


def pairs(within, selector):
    script = "all => all.map(x => [Number(x.dataset.state), Number(x.dataset.action)])"
    return list(map(tuple, within.locator(selector).evaluate_all(script)))


def assert_shows(board, q, rounding=0):
    shown = pairs(board, ".value")
    assert shown
    assert numbers(board, ".value") == pytest.approx([q[pair] for pair in shown], rounding, 0)


def moment(tab):
    return tab.locator(".moment").inner_text()


def test_next_and_back_show_the_engines_tables(visit, comparison, cliff):
    tab = visit(comparison)
    keys = ["ArrowRight"] * 6 + ["ArrowLeft"] * 3
    for steps, key in zip([2, 3, 4, 5, 6, 7, 6, 5, 4], keys, strict=True):
        tab.keyboard.press(key)
        for panel, agent in zip(tab.locator(".panel").all(), (Q, SARSA), strict=True):
            assert_shows(panel, ql.train(cliff, agent, steps=steps).q)
    tab.get_by_role("button", name="Back").click()
    assert moment(tab) == "Episode 1, step 3"
    tab.keyboard.press("End")
    assert_shows(tab.locator(".panel").last, ql.train(cliff, SARSA, episodes=500).q)
    assert tab.locator(".route").first.get_attribute("data-states") == "A1 A2 B2 C2 D2 E2 F2 F1"
    assert "C2" not in tab.locator(".route").last.get_attribute("data-states")
    tab.keyboard.press("Home")
    assert_shows(tab.locator(".panel").first, ql.train(cliff, Q, steps=1).q)


def test_the_published_step_of_expected_sarsa(visit, cliff):
    agent = ql.ExpectedSarsa(initial=ql.solve(cliff).q, **PLAIN)
    tab = visit(ql.explain(cliff, agent, steps=2), "#1.2")
    assert tab.locator(".story").inner_text() == "In A2 it chose right. It got −1 and came to B2."
    # The first step changed only a value in A1.
    written = tab.locator(".equations").inner_text()
    assert "−6 + 0.5 × (−8.65 − (−6)) = −7.325" in written
    assert numbers(tab, ".equations .used") == [-7, -5, -107, -7]
    assert numbers(tab, ".equations .share") == pytest.approx([0.025, 0.925, 0.025, 0.025])
    assert numbers(tab, "[data-method=q-learning] .rival") == [-6]
    assert pairs(tab, ".value.used") == [(cliff.states.index("B2"), action) for action in range(4)]
    assert pairs(tab, ".value.updated") == [(cliff.states.index("A2"), 1)]
    assert "−107" in tab.locator(".grid .number").all_text_contents()


def test_playing_scrubbing_and_jumping(visit, comparison, cliff):
    tab = visit(comparison, "#7")
    tab.keyboard.press("Shift+ArrowRight")
    assert moment(tab) == "Episode 8, step 1"
    tab.get_by_role("button", name="Previous episode").click()
    assert moment(tab) == "Episode 7, step 1"
    tab.get_by_role("spinbutton").fill("40")
    tab.keyboard.press("Enter")
    steps = ql.train(cliff, Q, episodes=39).steps + 1
    assert_shows(tab.locator(".panel").first, ql.train(cliff, Q, steps=steps).q)
    tab.get_by_role("slider").fill("4")
    assert moment(tab) == "Episode 1, step 5"
    tab.get_by_label("Speed").select_option("200")
    tab.get_by_role("button", name="Play").click()
    tab.get_by_text(re.compile("^Episode ([2-9]|\\d\\d)")).first.wait_for()
    tab.get_by_role("button", name="Pause").click()
    paused = moment(tab)
    tab.wait_for_timeout(100)
    assert moment(tab) == paused
    tab.get_by_label("Show exact values").check()
    assert_shows(tab.locator(".panel").first, ql.solve(cliff).q)


def test_a_values_history_by_keyboard(visit, comparison, cliff):
    tab = visit(comparison, "#3.2")
    panel = tab.locator(".panel").first
    (pair,) = pairs(panel, ".value.updated")
    panel.locator(".board").focus()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    run = ql.train(cliff, Q, steps=ql.train(cliff, Q, episodes=2).steps + 2)
    after, before = numbers(panel, ".history .after"), numbers(panel, ".history .before")
    assert len(after) == run.visits[pair] > 1
    assert [*after, 0] == [run.q[pair], *before]
    earliest = panel.locator(".history tbody button").last
    when = earliest.inner_text()
    earliest.press("Enter")
    assert moment(tab) == when
    assert pairs(panel, ".value.updated") == [pair]


def test_double_learning_and_replay(visit, load):
    coins, agent = load("six-coins"), ql.QLearning(double=True, replay=2, **PLAIN)
    page = ql.explain(coins, agent, episodes=60)
    updates = page.record["tracks"][0]["updates"]
    update = [x for x in updates if x["at"][2] == 2 and 1 in x.get("shares", ())][-1]
    tab = visit(page, "#{}.{}.{}".format(*update["at"]))
    tables = tab.locator(".boards figure").all()
    picker, valuer = tables[update["side"]], tables[1 - update["side"]]
    assert "picks" in picker.locator("figcaption").inner_text()
    assert pairs(picker, ".picked") == pairs(valuer, ".value.used")
    in_b = f".value[data-state='{coins.states.index('B')}']"
    assert numbers(picker, ".picked") == [max(numbers(picker, in_b))]
    assert numbers(tab, ".equations .target") == numbers(valuer, ".value.used")
    assert tab.locator(".estimates .bar").count() == 12
    assert tab.locator(".badge").inner_text() == "Replayed"
    tab.locator(".replays button").first.click()
    assert moment(tab).endswith("replay 1")
    tab.get_by_label("Skip replays").check()
    tab.keyboard.press("ArrowRight")
    assert "replay" not in moment(tab)
    tab.keyboard.press("End")
    mean = np.mean([numbers(table, ".value") for table in tables], axis=0)
    assert mean.tolist() == ql.train(coins, agent, episodes=60).q[coins.choosable()].tolist()


def test_sweeps(visit, load):
    grid = load("grid-4x3")
    tab = visit(ql.explain(grid, sweeps=9), "#4")
    before, after = tab.locator(".boards figure").all()
    assert_shows(before, ql.solve(grid, horizon=3).q)
    assert_shows(after, ql.solve(grid, horizon=4).q)
    after.locator(f"[data-state='{grid.states.index((3, 2))}'][data-action='0']").click()
    shares, worths = numbers(tab, ".equations .share"), numbers(tab, ".equations .used")
    assert sorted(worths) == sorted(numbers(before, ".value.used"))
    assert numbers(tab, ".equations .new") == pytest.approx([0.9 * np.dot(shares, worths)])


def test_features_parts_and_changes(visit):
    game, agent = ghostless_pacman(), ql.QLearning(alpha=0.2, epsilon=0.05)
    tab = visit(ql.explain(game, agent, steps=30))
    tab.keyboard.press("End")
    old, new = (ql.train(game, agent, steps=n).policy.weights for n in (29, 30))
    assert tab.locator(".weights tbody th").all_inner_texts() == list(new)
    assert numbers(tab, ".weights .weight") == list(old.values())
    assert numbers(tab, ".weights .change") == [new[name] - old[name] for name in new]
    assert [sum(numbers(tab, ".weights .part"))] == pytest.approx(numbers(tab, ".equations .old"))
    assert tab.locator(".maze .pacman").count() >= 1
    tab.get_by_role("button", name="bias").click()
    assert numbers(tab, ".history .after")[:2] == [new["bias"], old["bias"]]


def test_features_on_a_grid_show_every_value(visit, load):
    cliff, agent = load("cliff-4x12"), ql.QLearning(features=ql.Fourier(2), alpha=0.01, epsilon=0.3)
    tab = visit(ql.explain(cliff, agent, steps=3000, max_updates=500))
    tab.keyboard.press("End")
    assert_shows(tab, ql.train(cliff, agent, steps=3000).q, 1e-12)  # its sums are in another order
    assert "is thinned to its beginning and its end" in tab.locator(".thinned").inner_text()


def test_moves_meet_in_an_afterstate(visit, load):
    nim, agent = load("nim", piles=(3, 3)), ql.QLearning(afterstates=True, **PLAIN)
    page = ql.explain(nim, agent, episodes=100)
    move = nim.states.index((3, 2)), nim.actions.index((0, 1))
    updates = page.record["tracks"][0]["updates"]
    step = max(n for n, x in enumerate(updates, 1) if (x["state"], x["action"]) == move)
    tab = visit(page, "#{}.{}".format(*updates[step - 1]["at"]))
    moves = tab.locator(".meeting .move text").all_text_contents()
    assert set(moves) == {"(3, 2) · (0, 1)", "(2, 3) · (1, 1)"}
    q = ql.train(nim, agent, steps=step).q
    assert numbers(tab, ".shared-value") == [q[move]]
    assert pairs(tab, ".value.traced") == [(nim.states.index((2, 3)), nim.actions.index((1, 1)))]
    assert_shows(tab, q)


def test_a_long_table_follows_the_agent_and_can_be_searched(visit, load):
    taxi = load("Taxi-v4")
    tab = visit(ql.explain(taxi, Q, episodes=100, steps=900))
    assert "limit of 900 steps" in tab.locator(".notice").inner_text()
    tab.keyboard.press("End")
    q = ql.train(taxi, Q, steps=900).q
    assert_shows(tab, q)
    assert numbers(tab, ".value.updated") == numbers(tab, ".equations .new")
    tab.get_by_role("searchbox").fill("328")
    assert {state for state, _ in pairs(tab, ".value")} == {328}
    assert_shows(tab, q)


def test_wind_and_a_maps_own_cliffs_are_drawn(visit, tmp_path):
    (tmp_path / "gusty.grid").write_text("wind = 0 2 -1\nX = cliff -9\n..G\nS.X\n")
    tab = visit(ql.explain(ql.load(tmp_path / "gusty.grid"), Q, steps=5))
    assert tab.locator(".wind").all_text_contents() == ["⇑ 2", "⇓ 1"]
    assert tab.locator(".cell.cliff").count() == 1


def test_labels_stay_text_in_a_notebook_too(visit, tmp_path):
    labels = ['</script><img src="x" onerror="alert(1)">', "<b>$record {state}</b> 007"]

    def outcomes(state, action):
        yield 1, labels[1], 1, state == labels[1]

    problem = ql.MDP.from_function(labels[0], labels, outcomes, gamma=0.5)
    page = ql.explain(problem.replace(name="</title><img>"), Q, episodes=3)

    assert visit(page).title() == "</title><img> · qlearn"

    class Notebook:
        def save(self, path):
            path.write_text(f"<meta charset=utf-8><p>A cell</p>{page._repr_html_()}", "utf-8")

    for view in visit(page), visit(Notebook()).frame_locator("iframe"):
        view.get_by_role("button", name="Next →").click()
        assert view.locator(".moment").inner_text() == "Episode 1, step 2"
        assert view.locator("tbody th").all_text_contents()[:2] == labels
        assert view.locator("h1").inner_text() == "</title><img>"
        assert view.locator("img, .label *").count() == 0


@pytest.mark.parametrize("name", ["cliff-4x12", "Taxi-v4", "gambler"])
def test_a_spanish_phone_in_the_dark(visit, load, name):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
    page = ql.explain(load(name), Q, SARSA, episodes=20)
    tab = visit(page, "#20", locale="es-MX", color_scheme="dark", **phone)
    tab.locator(".value.updated").first.tap()
    assert tab.locator(".history").first.is_visible()
    assert moment(tab) == "Episodio 20, paso 1"
    assert "+ 0,5 ×" in tab.locator(".equations").first.inner_text()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360

    def brightness():
        colour = tab.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() < 50
    tab.get_by_label("Tema").select_option("light")
    assert brightness() > 200
    tab.get_by_label("Idioma").select_option("en")
    assert moment(tab) == "Episode 20, step 1"


def test_red_and_blue_differ_in_shape_too(visit, comparison):
    tab = visit(comparison, "#400.2")
    dashes = "x => getComputedStyle(x).strokeDasharray"
    assert tab.locator(".outline-used").first.evaluate(dashes) != "none"
    assert tab.locator(".route polyline").first.evaluate(dashes) == "none"
    assert tab.locator(".route").first.locator("path").count() == 7


def test_the_languages_have_the_same_texts_with_the_same_gaps():
    gaps = [{k: set(re.findall(r"{\w+}", x)) for k, x in one.items()} for one in texts().values()]
    assert gaps[0] == gaps[1]
    scripts = (resources.files("qlearn.explaining") / "web/scripts").iterdir()
    code = "".join(script.read_text("utf-8") for script in scripts)
    assert set(re.findall(r'"([a-z]+\.[a-zA-Z-]+)"', code)) <= gaps[0].keys()
