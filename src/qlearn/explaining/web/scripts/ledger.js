// An agent's stored numbers at any update, found by applying or undoing the recorded writes.

export class Ledger {
  constructor(initial, updates) {
    this.initial = Float64Array.from(initial, (value) => value ?? -Infinity);
    this.cells = this.initial.slice();
    this.histories = new Map();
    this.changes = updates.map((update, index) => [
      ...this.enter(update.missed ?? [], index, true),
      ...this.enter(update.writes, index, false),
    ]);
    this.position = updates.length - 1;
  }

  enter(writes, index, skipped) {
    return writes.map(([cell, value]) => {
      const change = { cell, old: this.cells[cell], value, index, skipped };
      this.cells[cell] = value;
      if (!this.histories.has(cell)) this.histories.set(cell, []);
      this.histories.get(cell).push(change);
      return change;
    });
  }

  /** Stand just after an update. */
  seek(index) {
    while (this.position < index) {
      for (const { cell, value } of this.changes[++this.position]) this.cells[cell] = value;
    }
    while (this.position > index) {
      for (const { cell, old } of this.changes[this.position--].toReversed()) this.cells[cell] = old;
    }
    this.overwritten = new Map(this.changes[index].filter((x) => !x.skipped).map((x) => [x.cell, x.old]));
  }

  after(cell) {
    return this.cells[cell];
  }

  before(cell) {
    return this.overwritten.get(cell) ?? this.cells[cell];
  }

  history(cell) {
    return this.histories.get(cell) ?? [];
  }
}
