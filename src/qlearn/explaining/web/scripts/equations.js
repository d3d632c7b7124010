// An update's formulas, in symbols and then with the recorded numbers. Nothing is computed here.
import { html } from "./dom.js";
import { SIDE_NAMES } from "./track.js";
import { label, number, operand, say } from "./words.js";

const MOST_TERMS = 6;

export function symbolQ(track, side, state, action) {
  const table = track.sides === 2 && html("sub", {}, SIDE_NAMES[side]);
  const [stateName, actionName] = [track.shortName(state), track.actions[action]];
  return html(
    "span",
    {},
    html("i", {}, "Q"),
    table,
    "(",
    label(stateName),
    ", ",
    typeof action === "number" ? label(actionName) : action,
    ")",
  );
}

/** Lines of [left, sign, right], aligned on their signs. */
export function equation(...lines) {
  return lines
    .filter(Boolean)
    .map(([left, sign, ...right]) => [
      html("span", { class: "left" }, left),
      html("span", {}, sign),
      html("span", { class: "right" }, right),
    ]);
}

export function sumOf(terms) {
  const shown = terms.length > MOST_TERMS ? [...terms.slice(0, MOST_TERMS - 1), "…"] : terms;
  return shown.map((term, place) => [place > 0 && " + ", html("span", { class: "term" }, term)]);
}

function worthInSymbols(track) {
  const { side, next, nextAction } = track.update,
    any = html("i", {}, "a");
  const valued = (action) => symbolQ(track, track.valuingSide, next, action);
  if (track.method === "sarsa") return valued(nextAction);
  if (track.method !== "q-learning") return ["Σ ", html("i", {}, "π"), "(", any, ") ", valued(any.cloneNode(true))];
  return track.sides === 1 ? ["max ", valued(any)] : valued(["argmax ", symbolQ(track, side, next, any)]);
}

function targetLines(track) {
  const { kind, ended, reward, worth, target, shares } = track.update;
  const name = say("update.target"),
    result = number(target, "target"),
    r = html("i", {}, "r");
  if (kind === "planned")
    return [
      [name, "=", say("update.planned")],
      ["", "=", result],
    ];
  if (ended)
    return [
      [name, "=", r, html("span", { class: "aside" }, say("update.ended"))],
      ["", "=", result],
    ];
  const sign = track.problem.takesTurns ? " − " : " + ";
  const start = () => [number(reward, "reward"), sign, operand(track.problem.gamma, "gamma"), " × "];
  const { valuer } = track.ahead(),
    used = track.usedActions();
  const terms = used.map((action) => [number(shares[action], "share"), " × ", number(valuer[action], "used")]);
  const averages = used.length > 1 && (track.method !== "q-learning" || track.sides === 2);
  return [
    [name, "=", r, sign, html("i", {}, "γ"), " ", worthInSymbols(track)],
    averages && ["", "=", start(), "(", sumOf(terms), ")"],
    ["", "=", start(), averages ? operand(worth, "worth") : number(worth, "worth used"), " = ", result],
  ];
}

/** With a trace or a scaled step there is no one factor, so only the table gives the changes. */
function weightLines(track, own) {
  const { kind, old, target, alpha } = track.update,
    italic = (text) => html("i", {}, text);
  const amount = () => italic(track.hasTrace && kind === "real" ? "e" : "x");
  return [
    [italic("w"), "←", italic("w"), " + ", italic("α"), ` (${say("update.target")} − `, italic("Q"), ") ", amount()],
    [
      "",
      "=",
      italic("w"),
      " + ",
      track.scaled ? italic("α") : number(alpha, "alpha"),
      " × (",
      number(target),
      " − ",
      operand(old),
      ") × ",
      amount(),
    ],
    [own, ":", number(old, "old", "fine"), " → ", number(track.update.new, "new", "fine")],
  ];
}

function moveLines(track) {
  const { side, state, action, old, target, alpha, eligibility } = track.update;
  const own = symbolQ(track, side, state, action),
    q = () => html("i", {}, "Q");
  if (alpha === undefined)
    return [[own, "=", number(old, "old"), html("span", { class: "aside" }, say("update.stored"))]];
  if (track.weights) return weightLines(track, own);
  const trace = eligibility !== undefined;
  return [
    [
      own,
      "←",
      q(),
      " + ",
      html("i", {}, "α"),
      trace && [" ", html("i", {}, "e")],
      ` (${say("update.target")} − `,
      q(),
      ")",
    ],
    [
      "",
      "=",
      number(old, "old"),
      " + ",
      number(alpha, "alpha"),
      trace && [" × ", number(eligibility, "eligibility")],
      " × (",
      number(target),
      " − ",
      operand(old),
      ") = ",
      number(track.update.new, "new"),
    ],
  ];
}

export function updateEquations(track) {
  return html("div", { class: "equations" }, equation(...targetLines(track), ...moveLines(track)));
}
