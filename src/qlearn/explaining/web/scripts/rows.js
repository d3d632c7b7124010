// Reading one state's action values.
import { range } from "./dom.js";

export function bestActions(row) {
  const best = Math.max(...row);
  return range(row.length).filter((action) => row[action] === best);
}

export function legalActions(row) {
  return range(row.length).filter((action) => row[action] > -Infinity);
}

/** The best actions, or none if there is nothing to tell the actions apart. */
export function preferredActions(row) {
  const best = bestActions(row);
  return best.length > 1 && best.length === legalActions(row).length ? [] : best;
}
