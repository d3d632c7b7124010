// One pair's backup in a sweep of Q-value iteration.
import { backupTree, fittingLeaves } from "./backup-diagram.js";
import { html, shorten, svg } from "./dom.js";
import { equation, sumOf, symbolQ } from "./equations.js";
import { exactNote, notesOf } from "./step-card.js";
import { figure, noun, number, operand, phrase, say } from "./words.js";

export function sweepCard(track, { state, action }) {
  const { worths, change } = track.update,
    italic = (text) => html("i", {}, text);
  const outcomes = track.outcomes[track.pair(state, action)].map(([share, next, reward, ends]) => ({
    share,
    next,
    reward,
    ends,
  }));
  const terms = outcomes.map(({ share, next, reward, ends }) => [
    number(share, "share"),
    " × ",
    ends
      ? operand(reward, "reward")
      : ["(", number(reward, "reward"), " + ", number(track.problem.gamma), " × ", number(worths[next], "used"), ")"],
  ]);
  const lines = equation(
    [
      symbolQ(track, 0, state, action),
      "←",
      "Σ ",
      italic("p"),
      " (",
      italic("r"),
      " + ",
      italic("γ"),
      " max ",
      italic("Q"),
      "(",
      italic("s′"),
      ", ",
      italic("a"),
      "))",
    ],
    ["", "=", sumOf(terms)],
    ["", "=", number(track.row(0, state, "after")[action], "new")],
  );
  const { shown, hidden } = fittingLeaves(outcomes, (outcome) => outcome.share);
  const tree = backupTree({
    root: `${shorten(track.states[state], 12)}, ${track.actions[action]}`,
    leaves: shown.map(({ share, next, ends }) => ({
      name: ends ? say("backup.end") : track.states[next],
      value: ends ? 0 : worths[next],
      used: !ends,
      share,
    })),
    hidden,
    description: say("sweep.looks"),
    leafShape: (cx, cy) => svg("circle", { cx, cy, r: 7, class: "state" }),
  });
  return [
    html(
      "div",
      { class: "stack" },
      html(
        "p",
        { class: "story" },
        phrase("sweep.story", {
          state: noun("state", track.shortName(state)),
          action: noun("action", track.actions[action]),
        }),
      ),
      html("div", { class: "equations" }, lines),
      notesOf([
        change ? say("sweep.change", { change: figure(change) }) : say("sweep.settled"),
        exactNote(track, state, action),
      ]),
    ),
    html("div", { class: "backup" }, html("div", {}, html("h3", {}, say("sweep.looks")), tree)),
  ];
}
