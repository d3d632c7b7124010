// What each of an agent's boards shows at the current update.
//
// A sheet has a `caption`, the `side` that it shows, a state's values as `row(state)`, the values
// to be greedy by as `actingRow(state)`, `marks` (pair → class names) and the states `here` and `ahead`.
import { range } from "./dom.js";
import { bestActions } from "./rows.js";
import { SIDE_NAMES } from "./track.js";
import { count, figure, say } from "./words.js";

function marksOf(track, entries) {
  const marks = new Map();
  for (const [state, action, mark] of entries) {
    const pair = track.pair(state, action);
    marks.set(pair, `${marks.get(pair) ?? ""} ${mark}`);
  }
  return marks;
}

function learningSheet(track, side) {
  const { update } = track;
  const entries = [];
  if (side === update.side) {
    entries.push([update.state, update.action, "updated"]);
    entries.push(...track.alsoMoved().map(([state, action]) => [state, action, "traced"]));
    if (track.sides === 2 && update.shares && track.method !== "sarsa") {
      entries.push(...bestActions(track.ahead().picker).map((action) => [update.next, action, "picked"]));
    }
  }
  if (side === track.valuingSide) entries.push(...track.usedActions().map((action) => [update.next, action, "used"]));
  const learnsOnly = !update.shares || track.method === "sarsa";
  const role = side === update.side ? (learnsOnly ? "learns" : "picks") : update.shares ? "values" : "rests";
  return {
    caption: track.sides === 2 && say(`table.${role}`, { table: SIDE_NAMES[side] }),
    side,
    row: (state) => track.row(side, state, "after"),
    actingRow: (state) => track.actingRow(state, "after"),
    marks: marksOf(track, entries),
    here: update.state,
    ahead: [update.next],
  };
}

function sweepSheets(track, { state, action }) {
  const { at, bests } = track.update;
  const ahead = track.outcomes[track.pair(state, action)].filter((x) => !x[3]).map((x) => x[1]);
  const sheet = (when, entries) => {
    const row = (other) => track.row(0, other, when);
    const caption = say(`sweep.${when}`, { sweep: count(at[0]) });
    return { caption, side: 0, row, actingRow: row, marks: marksOf(track, entries), here: state, ahead };
  };
  return [
    sheet(
      "before",
      ahead.map((next) => [next, bests[next], "used"]),
    ),
    sheet("after", [[state, action, "updated"]]),
  ];
}

export function exactName({ epsilon }) {
  return epsilon ? say("exact.exploring", { epsilon: figure(epsilon) }) : say("exact.optimal");
}

/** `focus` is the pair that a sweep's sheets explain. */
export function sheetsOf(track, focus, showExact) {
  const sheets = track.outcomes
    ? sweepSheets(track, focus)
    : range(track.sides).map((side) => learningSheet(track, side));
  if (!showExact || !track.exact) return sheets;
  const row = (state) => track.exactRow(state);
  const caption = say("exact.caption", { name: exactName(track.exact) });
  return [{ ...sheets.at(-1), caption, row, actingRow: row, marks: new Map() }];
}
