// A linear agent's update: each feature's part in the value, and each weight's change.
import { html, range } from "./dom.js";
import { SIDE_NAMES } from "./track.js";
import { count, label, number, say } from "./words.js";

const MOST_WEIGHTS = 16,
  MOST_TRACED = 4;

function weightRows(track) {
  const { ledger, update } = track,
    amounts = new Map(update.features);
  const all = () => range(track.weights.length).map((weight) => track.weightCell(weight, update.side));
  return (track.listsAll ? all() : update.writes.map(([cell]) => cell)).map((cell) => {
    const amount = amounts.get(cell) ?? 0,
      old = ledger.before(cell),
      now = ledger.after(cell);
    return {
      cell,
      name: track.weights[Math.floor(cell / track.sides)],
      amount,
      old,
      now,
      part: amount * old,
      change: now - old,
    };
  });
}

/** A number over a bar of its size. */
function barCell(value, largest, role) {
  const style = `--share: ${Math.abs(value) / (largest || 1)}`;
  return html("td", { class: `signed ${value < 0 ? "negative" : "positive"}`, style }, number(value, role));
}

export function weightTable(track, showHistory) {
  const { update } = track,
    rows = weightRows(track),
    italic = (text) => html("i", {}, text);
  if (update.alpha === undefined) return null;
  const importance = (one, other) =>
    (other.amount !== 0) - (one.amount !== 0) || Math.abs(other.change) - Math.abs(one.change);
  const room = track.listsAll ? MOST_WEIGHTS : Math.min(MOST_WEIGHTS, update.features.length + MOST_TRACED);
  const kept = new Set(rows.toSorted(importance).slice(0, room)),
    rest = rows.filter((row) => !kept.has(row));
  const largest = (key) => Math.max(...[...kept].map((row) => Math.abs(row[key])));
  const sumOfParts = (some) => some.reduce((sum, row) => sum + row.part, 0);
  const lines = rows
    .filter((row) => kept.has(row))
    .map(({ cell, name, amount, old, now, part, change }) => {
      const onclick = () =>
        showHistory({
          name: label(name),
          sum: { known: 0, terms: [[cell, 1]] },
          isOwn: ({ features }) => features.some(([other]) => other === cell),
        });
      return html(
        "tr",
        { class: amount === 0 && change === 0 && "idle" },
        html("th", { scope: "row" }, html("button", { class: "link", onclick }, label(name))),
        html("td", {}, number(amount, "amount")),
        html("td", {}, number(old, "weight")),
        barCell(part, largest("part"), "part"),
        barCell(change, largest("change"), "change"),
        html("td", {}, number(now, "new-weight")),
      );
    });
  const footer = (text, value) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", colspan: 3 }, text),
      html("td", {}, number(value)),
      html("td", { colspan: 2 }),
    );
  const known = update.old - sumOfParts(rows),
    rounding = 1e-5 * rows.reduce((sum, row) => sum + Math.abs(row.part), 0);
  const headers = [
    say("weights.feature"),
    italic("x"),
    italic("w"),
    italic("x w"),
    say("weights.change"),
    say("weights.new"),
  ];
  return html(
    "div",
    { class: "weights" },
    html(
      "h3",
      {},
      say("weights.title"),
      track.sides === 2 && ` · ${say("table.rests", { table: SIDE_NAMES[update.side] })}`,
    ),
    html(
      "table",
      {},
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          headers.map((text) => html("th", { scope: "col" }, text)),
        ),
      ),
      html("tbody", {}, lines),
      html(
        "tfoot",
        {},
        rest.length > 0 && footer(say("weights.more", { count: count(rest.length) }), sumOfParts(rest)),
        Math.abs(known) > rounding && footer(say("weights.known"), known),
        footer(say("weights.sum"), update.old),
      ),
    ),
  );
}
