// One agent's record, standing at one of its updates.
import { range, shorten } from "./dom.js";
import { Ledger } from "./ledger.js";
import { latestAt } from "./timeline.js";
import { say } from "./words.js";

export const SIDE_NAMES = ["1", "2"];
const LONGEST_NAME = 40;

export class Track {
  constructor(recorded, problem) {
    Object.assign(this, recorded);
    this.problem = problem;
    this.actions = problem.actions;
    this.ledger = new Ledger(recorded.initial, recorded.updates);
  }

  get name() {
    const method = this.method ? say(`method.${this.method}`) : this.title;
    return this.sides === 2 ? say("method.double", { method }) : method;
  }

  seek(moment) {
    this.index = latestAt(this.updates, moment, (update) => update.at);
    this.update = this.updates[this.index];
    this.ledger.seek(this.index);
  }

  /** The real step that the current update is, or was replayed after. */
  get realStep() {
    return this.updates[this.index - this.update.at[2]];
  }

  shortName(state) {
    return shorten(this.states[state], LONGEST_NAME);
  }

  pair(state, action) {
    return state * this.actions.length + action;
  }

  cell(side, state, action) {
    return this.pair(side * this.states.length + state, action);
  }

  /** A state's values, "before" or "after" the current update. An illegal action's is −∞. */
  row(side, state, when) {
    return range(this.actions.length).map((action) => this.ledger[when](this.cell(side, state, action)));
  }

  /** The values that the agent acts by. */
  actingRow(state, when) {
    const rows = range(this.sides).map((side) => this.row(side, state, when));
    return rows[0].map((value, action) => (value + rows.at(-1)[action]) / 2);
  }

  exactRow(state) {
    return this.exact.q.slice(this.pair(state, 0), this.pair(state + 1, 0)).map((x) => x ?? -Infinity);
  }

  get valuingSide() {
    return this.sides - 1 - this.update.side;
  }

  /** The next state's values as the target saw them. */
  ahead() {
    const { side, next } = this.update;
    return { picker: this.row(side, next, "before"), valuer: this.row(this.valuingSide, next, "before") };
  }

  /** The actions in the next state whose values the target uses. */
  usedActions() {
    return range(this.actions.length).filter((action) => this.update.shares?.[action] > 0);
  }

  /** The other pairs whose values this update moved, as [state, action]. */
  alsoMoved() {
    const width = this.actions.length;
    return this.update.writes.slice(0, -1).map(([cell]) => [Math.floor(cell / width) % this.states.length, cell % width]);
  }

  /** Whether an update moved a cell only through its trace. */
  isTraced(update, cell) {
    return update.traced > 0 && cell !== update.writes.at(-1)[0];
  }

  /** The largest size that a value starts at, ends at or should have. */
  get scale() {
    const written = [...this.ledger.histories.values()].map((changes) => changes.at(-1).value);
    const values = [...this.ledger.initial, ...written, ...(this.exact?.q ?? [])];
    return values.filter(Number.isFinite).reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);
  }
}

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
