// One state's values as bars. Against their exact values, this is where a maximum's bias shows.
import { html, shorten, svg } from "./dom.js";
import { bestActions, legalActions } from "./rows.js";
import { SIDE_NAMES, withIllegal } from "./track.js";
import { figure, noun, phrase, say } from "./words.js";

const PLOT = { width: 480, top: 20, bottom: 90 },
  MOST_BARS = 12;

/** `rows` holds a row for each table, and `markOf(table, action)` names a bar's outline. */
function bars(track, title, rows, exact, markOf) {
  const actions = legalActions(rows[0]);
  if (actions.length < 2 || actions.length > MOST_BARS) return null;
  const all = actions.flatMap((action) => [...rows.map((row) => row[action]), exact?.[action] ?? 0]);
  const low = Math.min(0, ...all),
    high = Math.max(0, ...all);
  const y = (value) => PLOT.bottom - ((value - low) / (high - low || 1)) * (PLOT.bottom - PLOT.top);
  const slot = PLOT.width / actions.length,
    width = Math.min(38, (slot * 0.9) / rows.length);
  const groups = actions.map((action, place) => {
    const centre = (place + 0.5) * slot;
    const columns = rows.map((row, table) => {
      const value = row[action],
        x = centre + (table - rows.length / 2) * width,
        mark = markOf(table, action);
      const box = {
        x: x + 3,
        width: width - 6,
        y: Math.min(y(value), y(0)),
        height: Math.max(1, Math.abs(y(value) - y(0))),
      };
      return [
        svg("rect", { ...box, class: `bar side-${table}`, "data-value": value }),
        mark && svg("rect", { ...box, class: `outline-${mark}` }),
        (width > 28 || mark) &&
          svg("text", { x: x + width / 2, y: y(value) + (value < 0 ? 10 : -9) }, figure(value, "brief")),
      ];
    });
    const truth =
      exact &&
      svg("line", {
        class: "truth",
        x1: centre - slot * 0.47,
        x2: centre + slot * 0.47,
        y1: y(exact[action]),
        y2: y(exact[action]),
      });
    return [
      truth,
      columns,
      svg(
        "text",
        { class: "tick", x: centre, y: PLOT.bottom + 27 },
        shorten(track.actions[action], Math.floor(slot / 7)),
      ),
    ];
  });
  const keys = [
    rows.length > 1 &&
      SIDE_NAMES.map((table, side) => html("span", { class: `key side-${side}` }, say("table.rests", { table }))),
    exact && html("span", { class: "key truth" }, say("estimates.exact")),
  ];
  const heading = html("h3", {}, title, keys);
  return html(
    "div",
    { class: "estimates" },
    heading,
    svg(
      "svg",
      { viewBox: `0 0 ${PLOT.width} ${PLOT.bottom + 36}`, role: "img", "aria-label": heading.textContent },
      svg("line", { class: "axis", x1: 0, x2: PLOT.width, y1: y(0), y2: y(0) }),
      groups,
    ),
  );
}

/** The next state's values. */
export function estimateBars(track) {
  const { shares, next, side } = track.update;
  if (!shares) return null;
  const { picker, valuer } = track.ahead(),
    picked = track.method === "sarsa" ? [] : bestActions(picker);
  const rows = track.sides === 1 ? [valuer] : side === 0 ? [picker, valuer] : [valuer, picker];
  const markOf = (table, action) =>
    table === track.valuingSide ? shares[action] > 0 && "used" : picked.includes(action) && "picked";
  const title = phrase("estimates.title", { state: noun("state", track.shortName(next)) });
  return bars(track, title, rows, track.exact && track.exactRow(next), markOf);
}

/** The values in the update's own state. */
export function choiceBars(track) {
  const { here, state, action } = track.update;
  const title = phrase("estimates.title", { state: noun("state", track.shortName(state)) });
  return (
    here &&
    bars(
      track,
      title,
      [withIllegal(here)],
      track.exact && track.exactRow(state),
      (_, other) => other === action && "updated",
    )
  );
}
