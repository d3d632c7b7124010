// The updates that made one value or weight, up to the current one.
import { Chart, extent } from "./chart.js";
import { fill, html } from "./dom.js";
import { total } from "./track.js";
import { count, label, number, phrase, say } from "./words.js";

const ROWS_AT_ONCE = 30,
  HISTORY_PIXELS = 120;

/** How a sum of cells changed, update by update. */
function changesOf(sum, ledger) {
  const cells = new Map(sum.terms.map(([cell]) => [cell, ledger.initial[cell]])),
    changes = [];
  const writes = [...cells.keys()].flatMap((cell) => ledger.history(cell));
  const current = () => total(sum, (cell) => cells.get(cell));
  for (const { cell, value, index, skipped } of writes.sort(
    (one, other) => one.index - other.index || other.skipped - one.skipped,
  )) {
    if (changes.at(-1)?.index !== index || changes.at(-1).skipped !== skipped)
      changes.push({ index, skipped, old: current() });
    cells.set(cell, value);
    changes.at(-1).value = current();
  }
  return changes;
}

export class History {
  constructor(track, timeline, onClose) {
    Object.assign(this, { track, timeline, onClose });
    this.element = html("section", { class: "history", hidden: true, tabindex: -1 });
  }

  /** `isOwn(update)` tells an update of this very thing from one that moved it in passing. */
  open({ name, sum, exact, isOwn }) {
    const { track } = this;
    this.changes = changesOf(sum, track.ledger);
    this.isOwn = isOwn;
    this.rows = ROWS_AT_ONCE;
    const values = [total(sum, (cell) => track.ledger.initial[cell]), ...this.changes.map((change) => change.value)];
    const times = this.changes.map((change) => track.progress(track.updates[change.index]));
    const episodes = [Math.ceil(times[0] ?? 1) - 1, ...times, track.episodes];
    const lines = [
      {
        x: values.flatMap((_, place) => episodes.slice(place, place + 2)),
        y: values.flatMap((value) => [value, value]),
        name: "series own-value",
      },
    ];
    if (exact != null) lines.unshift({ x: [0, track.episodes], y: [exact, exact], name: "truth" });
    this.chart = new Chart({
      lines,
      span: extent(lines.flatMap((line) => line.y)),
      last: track.episodes,
      height: HISTORY_PIXELS,
      description: say("history.chart"),
      onPick: (episode) => this.timeline.goToEpisode(episode),
    });
    this.list = html("div", { class: "list" });
    const close = html("button", { onclick: () => this.close() }, say("history.close"));
    const key = exact != null && html("span", { class: "key truth" }, say("estimates.exact"));
    fill(this.element, html("header", {}, html("h3", {}, name, key), close), this.chart.element, this.list);
    this.element.hidden = false;
    this.draw();
  }

  close() {
    this.element.hidden = true;
    this.onClose();
  }

  draw() {
    if (this.element.hidden) return;
    const { track } = this,
      past = this.changes.filter((change) => change.index <= track.index);
    this.chart.moveCursor(track.progress(track.update));
    const headers = ["when", "cause", "target", "before", "after"].map((key) =>
      html("th", { scope: "col" }, say(`history.${key}`)),
    );
    const showMore = () => {
      this.rows += ROWS_AT_ONCE;
      this.draw();
    };
    fill(
      this.list,
      html(
        "p",
        { class: "quiet" },
        say("history.count", { past: count(past.length), all: count(this.changes.length) }),
      ),
      past.length > 0 &&
        html(
          "table",
          {},
          html("thead", {}, html("tr", {}, headers)),
          html(
            "tbody",
            {},
            past
              .slice(-this.rows)
              .reverse()
              .map((change) => this.rowOf(change)),
          ),
        ),
      past.length > this.rows && html("button", { onclick: showMore }, say("history.more")),
    );
  }

  rowOf({ index, old, value, skipped }) {
    const update = this.track.updates[index],
      [episode, step] = update.at;
    const cause = skipped ? "skipped" : update.kind === "sweep" || this.isOwn(update) ? update.kind : "other";
    const pair = [label(this.track.shortName(update.state)), ", ", label(this.track.actions[update.action])];
    const when = say(update.kind === "sweep" ? "moment.sweep" : "moment.step", {
      episode: count(episode),
      step: count(step),
    });
    return html(
      "tr",
      {},
      html("td", {}, html("button", { class: "link", onclick: () => this.timeline.goTo(update.at) }, when)),
      html("td", {}, phrase(`cause.${cause}`, { pair })),
      html("td", {}, !skipped && update.target !== undefined && number(update.target)),
      html("td", {}, number(old, "before")),
      html("td", {}, number(value, "after")),
    );
  }
}
