// What a method looks at, beside the targets that the others would have used for the same step.
import { html, range, shorten, svg } from "./dom.js";
import { legalActions } from "./rows.js";
import { SIDE_NAMES } from "./track.js";
import { figure, number, say } from "./words.js";

const METHODS = ["q-learning", "sarsa", "expected-sarsa"];
const WIDTH = 320,
  MOST_BRANCHES = 6;

const stroke = (x1, y1, x2, y2, name) => svg("line", { x1, y1, x2, y2, class: name });
const actionDot = (cx, cy, r = 5) => svg("circle", { cx, cy, r, class: "action" });
const stateRing = (cx, cy, r = 8) => svg("circle", { cx, cy, r, class: "state" });

/** The arc that marks a maximum. */
function arc(x, y, reach) {
  return svg("path", { class: "arc", d: `M${x - reach} ${y}Q${x} ${y + reach * 0.6} ${x + reach} ${y}` });
}

/** A tree from a pair. Each leaf has a `name`, a `value`, whether it is `used`, and maybe a `share`. */
export function backupTree({ root, edge, middle, leaves, hidden, maximum, description, leafShape = actionDot }) {
  const centre = WIDTH / 2,
    fork = middle === undefined ? 14 : 56,
    base = 104;
  const gap = Math.min(76, WIDTH / (leaves.length + (hidden > 0)));
  const across = (place) => centre + (place - (leaves.length + (hidden > 0) - 1) / 2) * gap;
  const branches = leaves.map(({ name, value, used, share }, place) => {
    const x = across(place);
    return svg(
      "g",
      { class: used ? "branch looked-at" : "branch" },
      stroke(centre, fork, x, base),
      leafShape(x, base),
      share !== undefined &&
        svg(
          "text",
          { class: "share-label", x: centre + (x - centre) * 0.66, y: fork + (base - fork) * 0.66 },
          figure(share, "percent"),
        ),
      svg("text", { x, y: base + 17 }, shorten(name, Math.floor(gap / 7))),
      svg("rect", { x: x - 24, y: base + 27, width: 48, height: 20, rx: 4 }),
      svg("text", { class: "amount", x, y: base + 37 }, figure(value, "brief")),
    );
  });
  const beside = (y, text) => svg("text", { class: "beside", x: centre + 14, y }, text);
  return svg(
    "svg",
    { class: "tree", viewBox: `0 0 ${WIDTH} 156`, role: "img", "aria-label": description },
    stroke(centre, 12, centre, fork),
    branches,
    hidden > 0 && svg("text", { x: across(leaves.length), y: base }, `+${hidden}`),
    maximum && [arc(centre, fork + 12, 30), svg("text", { class: "operator", x: centre - 24, y: fork }, maximum)],
    actionDot(centre, 12),
    beside(12, shorten(root, 21)),
    edge && beside(33, edge),
    middle !== undefined && [
      leaves.length
        ? stateRing(centre, fork)
        : svg("rect", { class: "end", x: centre - 8, y: fork - 8, width: 16, height: 16 }),
      beside(fork - 3, shorten(middle, 21)),
    ],
  );
}

/** At most a tree's worth of the items, the weightiest first to stay, in their own order. */
export function fittingLeaves(items, weight) {
  const room = items.length > MOST_BRANCHES ? MOST_BRANCHES - 1 : MOST_BRANCHES;
  const kept = new Set(items.toSorted((one, other) => weight(other) - weight(one)).slice(0, room));
  return { shown: items.filter((item) => kept.has(item)), hidden: items.length - kept.size };
}

function ownTree(track) {
  const { state, action, next, reward, shares, ended, side } = track.update;
  const valuer = ended ? [] : track.ahead().valuer;
  const { shown, hidden } = fittingLeaves(legalActions(valuer), (other) => shares[other]);
  const averages = track.method === "expected-sarsa";
  return backupTree({
    root: `${shorten(track.shortName(state), 16)}, ${track.actions[action]}`,
    edge: `r = ${figure(reward)}`,
    middle: next === undefined ? say("backup.end") : track.shortName(next),
    leaves: shown.map((other) => ({
      name: track.actions[other],
      value: valuer[other],
      used: shares[other] > 0,
      share: averages ? shares[other] : undefined,
    })),
    hidden,
    maximum:
      !ended &&
      track.method === "q-learning" &&
      (track.sides === 1 ? "max" : say("backup.picked", { table: SIDE_NAMES[side] })),
    description: say("backup.title"),
  });
}

function glyph(method) {
  const tips = method === "sarsa" ? [18] : range(3).map((place) => 5 + 13 * place);
  return svg(
    "svg",
    { class: "glyph", viewBox: "0 0 36 38", "aria-hidden": "true" },
    stroke(18, 4, 18, 16),
    tips.map((x) => [stroke(18, 16, x, 33), actionDot(x, 33, 2.8)]),
    method === "q-learning" && arc(18, 23, 9),
    actionDot(18, 4, 2.8),
    stateRing(18, 16, 4),
  );
}

function rivalRow(track, method) {
  const { ended, target, rivals, nextAction } = track.update;
  const value = ended ? target : rivals[method];
  const how = ended
    ? say("backup.ended")
    : value === undefined
      ? say("backup.unknown")
      : say(`backup.${method}`, { action: shorten(track.actions[nextAction] ?? "", 16) });
  return html(
    "li",
    { class: method === track.method && !track.ownTarget && "own", "data-method": method },
    glyph(method),
    html("span", {}, html("b", {}, say(`method.${method}`)), html("small", {}, how)),
    value === undefined ? "?" : number(value, "rival"),
  );
}

export function backupDiagram(track) {
  if (track.update.kind === "planned") return null;
  return html(
    "div",
    { class: "backup" },
    html("div", {}, html("h3", {}, say("backup.title")), ownTree(track)),
    html(
      "div",
      {},
      html("h3", {}, say("backup.rivals")),
      html(
        "ul",
        { class: "rivals" },
        METHODS.map((method) => rivalRow(track, method)),
      ),
    ),
  );
}
