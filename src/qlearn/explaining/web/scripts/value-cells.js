// What the grid and the table share: how a value is tinted, named and reached by keyboard.
import { figure } from "./words.js";

/** From 0 to 1. It bends, so that a cliff's −100 leaves −5 and −7 apart. */
export function tintOf(value, scale) {
  return Math.min(1, Math.asinh((12 * Math.abs(value)) / scale) / Math.asinh(12));
}

export function valueClasses(value, greedy, marks) {
  return `value ${value < 0 ? "negative" : "positive"}${greedy ? " greedy" : ""}${marks ?? ""}`;
}

export function valueName(track, state, action, value) {
  return `Q(${track.states[state]}, ${track.actions[action]}) = ${figure(value)}`;
}

/** Makes a board one stop for Tab: ↑ and ↓ move among its values, and Enter is a click. */
export function makeValuesSelectable(board, onSelect) {
  const select = ({ target }) => {
    const { state, action } = target.closest(".value")?.dataset ?? {};
    if (state) onSelect(Number(state), Number(action));
  };
  board.tabIndex = 0;
  board.addEventListener("click", select);
  board.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") select(event);
    if (!move) return;
    const values = [...board.querySelectorAll(".value")];
    const place = values.indexOf(event.target);
    const first = board.querySelector(".updated") ?? values[0];
    (place < 0 ? first : values.at((place + move) % values.length))?.focus();
    event.preventDefault();
  });
}
