// The next state's estimates as bars, against their exact values: where a maximum's bias shows.
import { html, shorten, svg } from "./dom.js";
import { SIDE_NAMES, bestActions, legalActions } from "./track.js";
import { figure, label, phrase, say } from "./words.js";

const PLOT = { width: 480, top: 20, bottom: 100 }, MOST_ESTIMATES = 12;

export function estimateBars(track) {
  const { shares, next, side } = track.update;
  if (!shares) return null;
  const { picker, valuer } = track.ahead(), actions = legalActions(valuer);
  if (actions.length < 2 || actions.length > MOST_ESTIMATES) return null;
  const exact = track.exact && track.exactRow(next), double = track.sides === 2;
  const rows = !double ? [valuer] : side === 0 ? [picker, valuer] : [valuer, picker];
  const all = actions.flatMap((action) => [picker[action], valuer[action], exact?.[action] ?? 0]);
  const low = Math.min(0, ...all), high = Math.max(0, ...all);
  const y = (value) => PLOT.bottom - ((value - low) / (high - low || 1)) * (PLOT.bottom - PLOT.top);
  const slot = PLOT.width / actions.length, width = Math.min(34, (slot * 0.8) / rows.length);
  const picked = track.method === "sarsa" ? [] : bestActions(picker);
  const groups = actions.map((action, place) => {
    const centre = (place + 0.5) * slot;
    const bars = rows.map((row, table) => {
      const value = row[action], x = centre + (table - rows.length / 2) * width;
      const mark = row === valuer ? shares[action] > 0 && "used" : picked.includes(action) && "picked";
      const box = { x: x + 2, width: width - 4, y: Math.min(y(value), y(0)), height: Math.max(1, Math.abs(y(value) - y(0))) };
      return [
        svg("rect", { ...box, class: `bar side-${table}`, "data-value": value }),
        mark && svg("rect", { ...box, class: `outline-${mark}` }),
        (!double || width > 28) && svg("text", { x: x + width / 2, y: y(value) + (value < 0 ? 10 : -9) }, figure(value, "brief")),
      ];
    });
    const truth = exact && svg("line", { class: "truth", x1: centre - slot * 0.45, x2: centre + slot * 0.45, y1: y(exact[action]), y2: y(exact[action]) });
    return [bars, truth, svg("text", { class: "tick", x: centre, y: PLOT.bottom + 27 }, shorten(track.actions[action], Math.floor(slot / 7)))];
  });
  const keys = [double && SIDE_NAMES.map((name, table) => html("span", { class: `key side-${table}` }, say("table.rests", { table: name }))), exact && html("span", { class: "key truth" }, say("estimates.exact"))];
  return html("div", { class: "estimates" },
    html("h3", {}, phrase("estimates.title", { state: label(track.shortName(next)) }), keys),
    svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.bottom + 36}`, role: "img", "aria-label": say("estimates.title", { state: track.shortName(next) }) },
      svg("line", { class: "axis", x1: 0, x2: PLOT.width, y1: y(0), y2: y(0) }), groups));
}
