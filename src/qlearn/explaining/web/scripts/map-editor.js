// Painting a grid's cells, by pointer or by keyboard.
import { clamp, fill, html, range } from "./dom.js";
import { figure, say } from "./words.js";

const FLOOR = ".";
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

export class MapEditor {
  /** `legend` gives each symbol's [kind, reward]. */
  constructor(rows, legend, largest, onChange) {
    Object.assign(this, { cells: rows.map((row) => [...row]), legend, largest, onChange, brush: "#", cursor: [0, 0] });
  }

  get rows() {
    return this.cells.map((row) => row.join(""));
  }

  symbolName(symbol) {
    const [kind, reward] = this.legend[symbol];
    return say(`cell.${kind}`) + (reward === null ? "" : ` ${figure(reward)}`);
  }

  build() {
    const brushes = Object.entries(this.legend).map(([symbol, [kind]]) =>
      html(
        "label",
        {},
        html("input", {
          type: "radio",
          name: "brush",
          checked: symbol === this.brush,
          onchange: () => (this.brush = symbol),
        }),
        html("span", { class: `tile ${kind}`, "aria-hidden": "true" }, symbol === FLOOR ? "" : symbol),
        this.symbolName(symbol),
      ),
    );
    const side = (key, value) =>
      html("input", {
        type: "number",
        name: key,
        min: 1,
        max: this.largest,
        value,
        required: true,
        onchange: () => this.resize(),
      });
    this.sides = [side("rows", this.cells.length), side("columns", this.cells[0].length)];
    this.map = html("div", { class: "map", onkeydown: (event) => this.moveCursor(event) });
    this.drawMap();
    return html(
      "fieldset",
      {},
      html("legend", {}, say("editor.grid")),
      html("div", { class: "brushes" }, brushes),
      this.map,
      html(
        "div",
        { class: "fields" },
        this.sides.map((input) => html("label", {}, say(`editor.${input.name}`), input)),
      ),
    );
  }

  drawMap() {
    this.tiles = this.cells.map((symbols, row) =>
      symbols.map((_, column) => {
        const paint = () => this.paint(row, column),
          drag = ({ buttons }) => buttons === 1 && paint();
        return html("button", { type: "button", onclick: paint, onpointerenter: drag, onmousedown: drag });
      }),
    );
    this.map.style.setProperty("--columns", this.cells[0].length);
    fill(this.map, this.tiles);
    this.drawTiles();
  }

  drawTiles() {
    this.tiles.forEach((tiles, row) =>
      tiles.forEach((tile, column) => {
        const symbol = this.cells[row][column];
        tile.className = `tile ${this.legend[symbol][0]}`;
        tile.textContent = symbol === FLOOR ? "" : symbol;
        tile.tabIndex = row === this.cursor[0] && column === this.cursor[1] ? 0 : -1;
        tile.setAttribute(
          "aria-label",
          say("editor.cell", { row: row + 1, column: column + 1, kind: this.symbolName(symbol) }),
        );
      }),
    );
  }

  paint(row, column) {
    if (this.cells[row][column] === this.brush) return;
    this.cells[row][column] = this.brush;
    this.cursor = [row, column];
    this.drawTiles();
    this.onChange();
  }

  moveCursor(event) {
    if (!ARROWS[event.key]) return;
    const sizes = [this.cells.length, this.cells[0].length];
    this.cursor = this.cursor.map((place, axis) => clamp(place + ARROWS[event.key][axis], 0, sizes[axis] - 1));
    this.drawTiles();
    this.tiles[this.cursor[0]][this.cursor[1]].focus();
    event.preventDefault();
  }

  /** Rows come and go at the top, and columns at the right. */
  resize() {
    if (!this.sides.every((input) => input.checkValidity())) return;
    const [height, width] = this.sides.map((input) => input.valueAsNumber),
      old = this.cells;
    this.cells = range(height).map((row) =>
      range(width).map((column) => old[row + old.length - height]?.[column] ?? FLOOR),
    );
    this.cursor = [0, 0];
    this.drawMap();
  }
}
