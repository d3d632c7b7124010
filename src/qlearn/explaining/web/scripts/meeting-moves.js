// The pairs that share the value being updated: moves with one afterstate, or alike by a symmetry.
import { html, shorten, svg } from "./dom.js";
import { count, figure, number, operand, phrase, say } from "./words.js";

const FUNNEL = { width: 480, moves: 215, value: 305, rowHeight: 27 },
  MOST_MOVES = 6;

export function meetingMoves(track) {
  const { state, action, side } = track.update,
    own = track.pair(state, action),
    link = track.links[own];
  const all = track.sharers(link),
    shown = [own, ...all.filter((pair) => pair !== own)].slice(0, MOST_MOVES).sort((one, other) => one - other);
  const {
    known,
    terms: [[cell]],
  } = track.sum(side, state, action);
  const [old, now] = [track.ledger.before(cell), track.ledger.after(cell)];
  const rows = shown.length + (all.length > shown.length),
    height = Math.max(rows * FUNNEL.rowHeight, 62),
    middle = height / 2;
  const rowAt = (place) => middle + (place - (rows - 1) / 2) * FUNNEL.rowHeight;
  const moves = shown.map((pair, place) => {
    const [from, move] = track.unpair(pair),
      y = rowAt(place),
      bend = (FUNNEL.moves + FUNNEL.value) / 2;
    return svg(
      "g",
      { class: pair === own ? "move own" : "move" },
      svg(
        "text",
        { x: FUNNEL.moves - 12, y },
        `${shorten(track.states[from], 28 - Math.min(10, track.actions[move].length))} · ${shorten(track.actions[move], 10)}`,
      ),
      svg("path", { d: `M${FUNNEL.moves} ${y}C${bend} ${y} ${bend} ${middle} ${FUNNEL.value} ${middle}` }),
      svg("circle", { cx: FUNNEL.moves, cy: y, r: 4.5 }),
    );
  });
  const title = say(`sharing.${track.sharing}`, { count: count(all.length) }),
    centre = (FUNNEL.value + FUNNEL.width) / 2;
  const name = track.shared ? `V(${shorten(track.shared[link].replace(/^\((.*)\)$/, "$1"), 25)})` : "Q";
  return html(
    "div",
    { class: "meeting" },
    html("h3", {}, title),
    svg(
      "svg",
      { viewBox: `0 0 ${FUNNEL.width} ${height}`, role: "img", "aria-label": title },
      moves,
      all.length > shown.length &&
        svg(
          "text",
          { class: "more", x: FUNNEL.moves - 12, y: rowAt(rows - 1) },
          say("sharing.more", { count: count(all.length - shown.length) }),
        ),
      svg("rect", { x: FUNNEL.value, y: middle - 27, width: FUNNEL.width - FUNNEL.value - 3, height: 54, rx: 10 }),
      svg("text", { x: centre, y: middle - 11 }, name),
      svg(
        "text",
        { class: "shared-value", x: centre, y: middle + 11, "data-value": now },
        `${figure(old)} → ${figure(now)}`,
      ),
    ),
    track.shared &&
      html(
        "p",
        { class: "quiet" },
        phrase("sharing.sum", { known: number(known), value: operand(now), total: number(known + now) }),
      ),
  );
}
