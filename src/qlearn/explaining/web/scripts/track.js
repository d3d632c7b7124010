// One agent's record, standing at one of its updates.
//
// Whatever the store, a pair's value is a sum: { known, terms }, where a term is [cell, amount].
import { range, shorten } from "./dom.js";
import { Ledger } from "./ledger.js";
import { latestAt } from "./timeline.js";
import { say } from "./words.js";

export const SIDE_NAMES = ["1", "2"];
const LONGEST_NAME = 42;

/** JSON has no −∞ for an illegal action. */
export function withIllegal(row) {
  return row.map((value) => value ?? -Infinity);
}

export class Track {
  constructor(recorded, problem) {
    Object.assign(this, recorded);
    this.problem = problem;
    this.actions = problem.actions;
    this.ledger = new Ledger(recorded.initial, recorded.updates);
    /** Otherwise only the values that an update looked at are known. */
    this.hasAllValues = !this.weights || Boolean(this.pairFeatures);
  }

  get name() {
    const method = this.method ? say(`method.${this.method}`) : this.title;
    const traits = {
      double: this.sides === 2,
      afterstates: this.sharing === "afterstate",
      traces: this.hasTrace,
      replay: this.hasReplay,
    };
    return Object.keys(traits)
      .filter((trait) => traits[trait])
      .reduce((name, trait) => say(`method.${trait}`, { method: name }), method);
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

  /** A state that is too long to be its own name has none. */
  shortName(state) {
    return shorten(this.states[state] ?? (state === this.update.next ? "s′" : "s"), LONGEST_NAME);
  }

  /** In episodes, with a fraction for the one under way. An episode's last step is always kept. */
  progress({ at: [episode, step] }) {
    this.lastSteps ??= new Map(this.updates.map(({ at }) => at.slice(0, 2)));
    return step === 0 ? episode : episode - 1 + step / this.lastSteps.get(episode);
  }

  pair(state, action) {
    return state * this.actions.length + action;
  }

  /** [state, action]. */
  unpair(pair) {
    return [Math.floor(pair / this.actions.length), pair % this.actions.length];
  }

  get cellsPerSide() {
    return this.initial.length / this.sides;
  }

  weightCell(weight, side) {
    return weight * this.sides + side;
  }

  sum(side, state, action) {
    const pair = this.pair(state, action),
      known = this.known ? (this.known[pair] ?? -Infinity) : 0;
    if (known === -Infinity) return { known, terms: [] };
    if (this.weights)
      return {
        known,
        terms: this.pairFeatures[pair].map(([weight, amount]) => [this.weightCell(weight, side), amount]),
      };
    return { known, terms: [[side * this.cellsPerSide + (this.links?.[pair] ?? pair), 1]] };
  }

  /** A state's values, "before" or "after" the current update. An illegal action's is −∞. */
  row(side, state, when) {
    return range(this.actions.length).map((action) =>
      total(this.sum(side, state, action), (cell) => this.ledger[when](cell)),
    );
  }

  /** The values that the agent acts by. */
  actingRow(state, when) {
    const rows = range(this.sides).map((side) => this.row(side, state, when));
    return rows[0].map((value, action) => (value + rows.at(-1)[action]) / 2);
  }

  exactRow(state) {
    return withIllegal(this.exact.q.slice(this.pair(state, 0), this.pair(state + 1, 0)));
  }

  get valuingSide() {
    return this.sides - 1 - this.update.side;
  }

  /** The next state's values as the target saw them. */
  ahead() {
    const { side, next, picker, valuer } = this.update;
    if (picker) return { picker: withIllegal(picker), valuer: withIllegal(valuer) };
    return { picker: this.row(side, next, "before"), valuer: this.row(this.valuingSide, next, "before") };
  }

  /** The actions in the next state whose values the target uses. */
  usedActions() {
    return range(this.actions.length).filter((action) => this.update.shares?.[action] > 0);
  }

  /** The pairs that are linked to a shared value. */
  sharers(link) {
    this.linked ??= Map.groupBy(this.links.keys(), (pair) => this.links[pair]);
    return this.linked.get(link);
  }

  /** The other pairs whose table values this update moved: by a trace, or because they share one. */
  alsoMoved() {
    if (this.weights) return [];
    const { state, action, writes } = this.update,
      places = writes.map(([cell]) => cell % this.cellsPerSide);
    const pairs = this.links ? places.flatMap((link) => this.sharers(link)) : places;
    return pairs.filter((pair) => pair !== this.pair(state, action)).map((pair) => this.unpair(pair));
  }

  /** The largest size that a value has in the end, or should have. */
  get scale() {
    const last = (cell) => this.ledger.history(cell).at(-1)?.value ?? this.ledger.initial[cell];
    const values = range(this.pair(this.states.length, 0)).map((pair) =>
      total(this.sum(0, ...this.unpair(pair)), last),
    );
    return [...values, ...(this.exact?.q ?? [])]
      .filter(Number.isFinite)
      .reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);
  }
}

export function total({ known, terms }, valueOf) {
  return terms.reduce((sum, [cell, amount]) => sum + amount * valueOf(cell), known);
}
