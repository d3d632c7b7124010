// Any problem's values: a row for each state. A long table shows the latest states, or those searched for.
import { fill, html, range } from "./dom.js";
import { legalActions, preferredActions } from "./rows.js";
import { makeValuesSelectable, tintOf, valueClasses, valueName } from "./value-cells.js";
import { count, figure, label, say } from "./words.js";

const SHORT_TABLE = 16,
  MOST_ROWS = 9,
  MOST_COLUMNS = 8,
  LONGEST_HEADER = 16,
  REMEMBERED_UPDATES = 200;

export class TableBoard {
  constructor(track, onSelect) {
    const terminal = new Set(track.problem.terminal);
    Object.assign(this, { track, scale: track.scale, terminal });
    this.states = range(track.states.length).filter((state) => !terminal.has(state));
    this.wrapped = track.actions.length > MOST_COLUMNS;
    this.isLong = this.states.length > (this.wrapped ? MOST_ROWS / 3 : SHORT_TABLE);
    this.body = html("tbody");
    this.note = html("span", { class: "quiet" });
    this.search = html("input", {
      type: "search",
      placeholder: say("table.find"),
      "aria-label": say("table.find"),
      oninput: () => this.draw(this.sheet),
    });
    const longest = this.states.reduce((most, state) => Math.max(most, track.states[state].length), 3);
    const headers = [say("table.state"), ...track.actions.map(label)].map((name) => html("th", { scope: "col" }, name));
    headers[0].style.width = `${Math.min(longest, LONGEST_HEADER) + 6}ch`;
    const table = html(
      "table",
      { class: this.wrapped && "wrapped", style: `--columns: ${track.actions.length}` },
      !this.wrapped && html("thead", {}, html("tr", {}, headers)),
      this.body,
    );
    const board = html("div", { class: "board table", role: "group", "aria-label": say("board.help") }, table);
    makeValuesSelectable(board, onSelect);
    this.element = html("div", {}, board, this.isLong && html("p", { class: "finder" }, this.search, this.note));
  }

  shownStates({ here, ahead, marks }) {
    if (!this.isLong) return this.states;
    const { track } = this,
      wanted = this.search.value.trim().toLowerCase();
    const recent = track.updates
      .slice(Math.max(0, track.index - REMEMBERED_UPDATES), track.index)
      .map((x) => x.state)
      .reverse();
    const marked = [...marks.keys()].reverse().map((pair) => track.unpair(pair)[0]);
    const matches = this.states.filter((state) => wanted && track.states[state].toLowerCase().includes(wanted));
    matches.sort((one, other) => track.states[one].length - track.states[other].length);
    const states = new Set(
      wanted ? matches : [here, ...ahead, ...marked, ...recent, ...this.states.slice(0, MOST_ROWS)],
    );
    const rows = this.wrapped ? MOST_ROWS / 3 : MOST_ROWS;
    const shown = [...states].filter((state) => state !== undefined && !this.terminal.has(state)).slice(0, rows);
    this.note.textContent = say("table.some", { shown: count(shown.length), all: count(this.states.length) });
    return shown;
  }

  draw(sheet) {
    this.sheet = sheet;
    const hadFocus = this.body.contains(document.activeElement) && document.activeElement.dataset;
    fill(
      this.body,
      this.shownStates(sheet).map((state) => this.rowOf(sheet, state)),
    );
    if (!hadFocus) return;
    const same = this.body.querySelector(`[data-state="${hadFocus.state}"][data-action="${hadFocus.action}"]`);
    (same ?? this.body.closest(".board")).focus({ preventScroll: true });
  }

  rowOf(sheet, state) {
    const { track } = this,
      row = sheet.row(state),
      preferred = preferredActions(row);
    const cells = (this.wrapped ? legalActions(row) : range(row.length)).map((action) => {
      const value = row[action];
      if (value === -Infinity) return html("td", { class: "quiet", title: say("table.illegal") }, "·");
      const attributes = {
        class: valueClasses(value, preferred.includes(action), sheet.marks.get(track.pair(state, action))),
        style: `--tint: ${tintOf(value, this.scale)}`,
        role: "button",
        tabindex: -1,
        "aria-label": valueName(track, state, action, value),
        "data-state": state,
        "data-action": action,
        "data-value": value,
      };
      return html(
        "td",
        {},
        html(
          "div",
          attributes,
          this.wrapped && html("small", {}, label(track.actions[action])),
          figure(value, "brief"),
        ),
      );
    });
    const role = state === sheet.here ? "here" : sheet.ahead.includes(state) ? "ahead" : "";
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, html("span", { class: `name ${role}` }, label(track.states[state]))),
      cells,
    );
  }
}
